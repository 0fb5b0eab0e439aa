/* Borrowed slices of text, for parsers, and the matching helpers for C strings. */
#pragma once

#include "base/memory/arena.h"

#include <string.h>

struct str { /* not NUL-terminated */
	const char *ptr;
	size_t len;
};

/* printf("%.*s", STR_ARG(text)) */
#define STR_ARG(text) (int)(text).len, (text).ptr

/* NULL gives the empty slice. */
struct str str_from(const char *text);
char *str_dup(struct arena *arena, struct str text) NEVER_NULL;

bool str_eq(struct str a, struct str b);
bool str_is(struct str text, const char *literal);
bool str_is_nocase(struct str text, const char *literal);
/* Negative, zero or positive: bytewise, or as decimal numbers of any length. */
int str_compare(struct str a, struct str b);
int str_compare_numbers(struct str a, struct str b);
bool str_contains(struct str text, const char *needle);

struct str str_skip(struct str text, size_t count);
struct str str_trim(struct str text);

/* Each removes the affix if it is there, and says whether it was. */
bool str_eat_prefix(struct str *text, const char *prefix);
bool str_eat_suffix(struct str *text, const char *suffix);

/* Splits at the first @separator. Without one, @before is all of it and the result is false. */
bool str_cut(struct str text, char separator, struct str *before, struct str *after);

/* Each takes the next piece from the front of @rest, or returns false when none is left. */
bool str_next(struct str *rest, char separator, struct str *piece);
bool str_next_line(struct str *rest, struct str *line); /* drops "\n" or "\r\n" */
bool str_next_word(struct str *rest, struct str *word);

/* Takes the longest prefix made of, or free of, the bytes in @set. */
struct str str_take(struct str *rest, const char *set);
struct str str_take_until(struct str *rest, const char *set);

/* Digits only; false on overflow. */
bool str_to_uint(struct str text, unsigned base, uint64_t *out);

#define DIGITS "0123456789"
#define LOWERCASE "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWERCASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BLANKS " \t\r\n"

/* NULL equals only NULL. */
bool streq(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
/* True if @text is not empty and has only bytes of @set. */
bool consists_of(const char *text, const char *set);
char *lowercase(struct arena *arena, struct str text) NEVER_NULL;
