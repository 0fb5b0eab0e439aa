#include "builder/dockerfile/syntax/heredoc.h"

#include "base/memory/buf.h"

/* Takes a word as a shell would, and appends it without its quotes. False if one is open. */
static bool take_word(struct str *rest, struct buf *unquoted, bool *is_quoted)
{
	char quote = 0;

	while (rest->len && (quote || !strchr(BLANKS, *rest->ptr))) {
		char byte = *rest->ptr;

		if (!quote && str_eat_prefix(rest, "<<")) {
			str_take(rest, BLANKS);
			continue;
		}
		*rest = str_skip(*rest, 1);
		if (quote ? byte == quote : byte == '"' || byte == '\'') {
			quote = quote ? 0 : byte;
			*is_quoted = true;
		} else if (byte == '\\' && quote != '\'' && rest->len) {
			buf_putc(unquoted, *rest->ptr);
			*rest = str_skip(*rest, 1);
		} else {
			buf_putc(unquoted, byte);
		}
	}
	return !quote;
}

bool heredoc_parse(struct arena *arena, struct str word, struct heredoc *out)
{
	AUTO(buf) name = { 0 };

	str_take(&word, DIGITS);
	if (!str_eat_prefix(&word, "<<") || str_contains(word, "<"))
		return false;
	*out = (struct heredoc){ .strips_tabs = str_eat_prefix(&word, "-") };
	str_take(&word, BLANKS);
	if (!take_word(&word, &name, &out->is_quoted) || str_trim(word).len || !name.len)
		return false;
	out->name = buf_keep(arena, &name).ptr;
	return true;
}

struct heredocs heredocs_find(struct arena *arena, struct str line)
{
	struct heredocs found = { 0 };

	for (str_take(&line, BLANKS); line.len; str_take(&line, BLANKS)) {
		AUTO(buf) unquoted = { 0 };
		struct heredoc heredoc;
		struct str word = line;

		if (!take_word(&line, &unquoted, &(bool){ false }))
			return (struct heredocs){ 0 };
		word.len -= line.len;
		if (heredoc_parse(arena, word, &heredoc))
			vec_push(arena, &found, heredoc);
	}
	return found;
}

bool heredoc_read(struct arena *arena, struct heredoc *heredoc, struct str *rest, unsigned *line)
{
	struct str text = { rest->ptr, 0 }, piece;

	while (str_next(rest, '\n', &piece)) {
		size_t len = piece.len + 1;

		++*line;
		if (heredoc->strips_tabs)
			str_take(&piece, "\t");
		if (str_is(piece, heredoc->name)) {
			heredoc->text = str_dup(arena, text);
			return true;
		}
		text.len += len;
	}
	return false;
}

const char *heredoc_content(struct arena *arena, const struct heredoc *heredoc)
{
	struct str rest = str_from(heredoc->text);
	AUTO(buf) content = { 0 };

	if (!heredoc->strips_tabs)
		return heredoc->text;
	for (struct str line; str_next(&rest, '\n', &line);) {
		str_take(&line, "\t");
		buf_printf(&content, "%.*s\n", STR_ARG(line));
	}
	return buf_keep(arena, &content).ptr;
}

const char *heredocs_restore(struct arena *arena, const char *line, const struct heredocs *list)
{
	AUTO(buf) script = { 0 };

	buf_puts(&script, line);
	vec_each (heredoc, list)
		buf_printf(&script, "\n%s%s", heredoc->text, heredoc->name);
	return buf_keep(arena, &script).ptr;
}
