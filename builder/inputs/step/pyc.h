/* The header of CPython's bytecode files, as PEP 552 has it. */
#pragma once

#include "base/text/str.h"

/* True if @bytecode is good only for a source with one time, which is then in *@out. */
bool pyc_names_time(struct str bytecode, uint32_t *out);

/* The source of the bytecode at @path in a __pycache__, or NULL if CPython did not name it. */
const char *pyc_source_path(struct arena *arena, const char *path);

/*
 * Makes timed @bytecode good for @source at any time, by its hash. False if it is of a source of
 * another size, or of a CPython before 3.7.
 */
bool pyc_check_by_hash(struct arena *arena, struct str bytecode, struct str source,
		       struct str *out);
