/* What the program calls itself in headers, SBOMs and provenance. */
#pragma once

#define IMGBUILD_VERSION "0.2.0"
