/* conda's version order (CEP 33). */
#pragma once

/* Negative, zero or positive. Any two texts have an order. */
int conda_version_compare(const char *a, const char *b);
