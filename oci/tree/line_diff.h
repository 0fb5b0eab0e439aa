/* Where two versions of a text file first differ. */
#pragma once

#include "oci/tree/content.h"
#include "oci/tree/diff.h"

/*
 * Appends the first differing lines of each side, indented and safe to print. False, with nothing
 * added, for a file that is not text, is large, or is kept from other users as a secret would be.
 */
bool line_diff(struct arena *arena, const struct store *store, const struct file_change *change,
	       struct strings *out);
