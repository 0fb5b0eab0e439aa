/* Debian's control syntax (policy 5.1): that of indexes, dpkg's database and copyright files. */
#pragma once

#include "base/text/str.h"

/* Takes the next paragraph, without the blank lines around it. */
bool deb822_next_stanza(struct str *rest, struct str *stanza);
/* Takes the next field. The value is trimmed, and keeps the line breaks inside it. */
bool deb822_next_field(struct str *stanza, struct str *name, struct str *value);
/* Empty if absent. Names match in any case. */
struct str deb822_get(struct str stanza, const char *name);
struct str deb822_first_line(struct str value);
/* A copy with each run of blanks and line breaks as one space, or NULL if it is empty. */
const char *deb822_unfold(struct arena *arena, struct str value);
