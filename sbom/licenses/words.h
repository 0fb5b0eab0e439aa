/* Text about licences, reduced to words that are the same however people spell a name. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

/*
 * Lower-case words and numbers, one space apart, without punctuation or words such as "the" and
 * "version". Both "GNU General Public License v2.0 or later" and "GPLv2+" give "gpl 2 +".
 */
struct str license_words(struct arena *arena, struct str text);

/* Whether @words are @first, or @first and further whole words. */
bool license_words_begin_with(struct str words, struct str first);
bool license_word_is_number(struct str word);
