/* A parsed TOML document as plain data: all that C sees of toml++. */
#pragma once

#include "base/memory/arena.h"

enum toml_type {
	TOML_TABLE,
	TOML_ARRAY,
	TOML_STRING,
	TOML_INTEGER,
	TOML_FLOAT,
	TOML_BOOL,
	TOML_DATE
};

struct toml {
	enum toml_type type;
	const char *key; /* in the enclosing table; an array's items share its key */
	const char *file;
	unsigned line, column; /* of the key, or of an array's item */

	const char *string; /* also a date's text */
	int64_t integer;
	bool is_octal;
	double real;
	bool truth;
	struct toml *items; /* a table's members, sorted by key, or an array's items */
	size_t len;
};

/* Returns NULL, or what is wrong, with its position left in @out. Call toml_parse() instead. */
const char *toml_convert(struct arena *arena, const char *file, const char *text, size_t len,
			 struct toml *out);
