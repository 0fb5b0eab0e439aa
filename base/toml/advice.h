/* What a person most likely did, when a text does not parse as TOML. */
#pragma once

#include "base/text/str.h"

struct toml_advice {
	const char *cause, *hint;
};

/* @text has LF line ends. @problem, from the parser, stays the cause unless a habit explains it. */
struct toml_advice toml_advise(struct str text, unsigned line, unsigned column,
			       const char *problem);
