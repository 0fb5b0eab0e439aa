/* The image that Python's targets parse for. */
#pragma once

#include "builder/inputs/python/target.h"

static inline struct python_target sample_python(void)
{
	return (struct python_target){ platform_of_host(), "/usr/bin/python3.11", "3.11.2", "3.11",
				       .minor = 11,	   .glibc_minor = 36 };
}
