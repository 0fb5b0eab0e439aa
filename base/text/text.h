/* Text as people save it, and text as it is safe to show. */
#pragma once

#include "base/memory/buf.h"

/* The length of the UTF-8 sequence at the front of @text, or 0 if it is malformed. */
size_t utf8_sequence_len(struct str text);
bool utf8_is_valid(struct str text);
/* A copy with U+FFFD in place of each malformed byte. */
char *utf8_repair(struct arena *arena, struct str text);

/*
 * Turns a saved file into NUL-terminated UTF-8 with LF line ends: drops a byte order mark,
 * converts UTF-16 and CRLF. Fails with FAULT_INPUT, naming the line, on any other encoding.
 */
MUST_CHECK bool text_decode(struct arena *arena, struct str saved, struct str *out,
			    struct error *err);

/* Reads a file that a person wrote, of at most @max_size bytes, through text_decode(). */
MUST_CHECK bool text_read_file(struct arena *arena, const char *path, uint64_t max_size,
			       struct str *out, struct error *err);

/* True if the UTF-8 sequence of @len bytes is a control or a bidirectional override. */
bool text_steers_terminal(const char *character, size_t len);
/* Spells out whatever could steer a terminal: controls, bidirectional overrides, bad bytes. */
char *text_printable(struct arena *arena, const char *text);

/* The last @count lines of @text. */
struct str text_last_lines(struct str text, size_t count);

/* @text with LF line ends, if all of its own are lone CRs: as one line it might be one comment. */
struct str text_with_line_feeds(struct arena *arena, struct str text);

/* Its letters and digits in lower case, with a dash for whatever lies between; NULL for none. */
const char *text_slug(struct arena *arena, const char *text);
