#include "oci/tree/line_diff.h"

#include "base/text/text.h"

#include <sys/param.h>
#include <sys/stat.h>

#define MAX_TEXT_SIZE (16 * MIB)
#define MOST_LINES 2
#define SHOWN_BEFORE 40 /* bytes of a long line, before the first that differs */
#define SHOWN 120

static bool read_text(struct arena *arena, const struct store *store, const struct tree_entry *file,
		      struct str *out)
{
	AUTO(error) ignored = { 0 };

	if (!file || !S_ISREG(file->mode) || !(file->mode & S_IROTH))
		return false;
	if (file->content.size > MAX_TEXT_SIZE || !content_read(arena, store, file, out, &ignored))
		return false;
	return !memchr(out->ptr, '\0', out->len) && utf8_is_valid(*out);
}

static void quote(struct arena *arena, char side, size_t number, struct str line, size_t alike,
		  struct strings *out)
{
	size_t start = line.len > SHOWN && alike > SHOWN_BEFORE ? alike - SHOWN_BEFORE : 0;
	size_t len = MIN(line.len - start, SHOWN);

	strings_pushf(arena, out, "  %c %zu: %s%s%s", side, number, start ? "..." : "",
		      text_printable(arena, arena_copy(arena, line.ptr + start, len)),
		      start + len < line.len ? "..." : "");
}

bool line_diff(struct arena *arena, const struct store *store, const struct file_change *change,
	       struct strings *out)
{
	AUTO(arena) scratch = { 0 };
	struct str from, to;
	size_t shown = 0;

	if (!read_text(&scratch, store, change->from, &from) ||
	    !read_text(&scratch, store, change->to, &to))
		return false;
	for (size_t number = 1; (from.len || to.len) && shown < MOST_LINES; number++) {
		struct str old = str_from(""), new = old;
		bool has_old = from.len && str_next(&from, '\n', &old);
		bool has_new = to.len && str_next(&to, '\n', &new);
		size_t alike = 0;

		if (has_old == has_new && str_eq(old, new))
			continue;
		while (alike < MIN(old.len, new.len) && old.ptr[alike] == new.ptr[alike])
			alike++;
		if (has_old)
			quote(arena, '-', number, old, alike, out);
		if (has_new)
			quote(arena, '+', number, new, alike, out);
		shown++;
	}
	return shown;
}
