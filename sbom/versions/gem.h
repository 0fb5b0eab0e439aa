/* The version order of RubyGems. */
#pragma once

/* Negative, zero or positive. Any two texts have an order. */
int gem_version_compare(const char *a, const char *b);
