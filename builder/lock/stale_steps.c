#include "builder/lock/stale_steps.h"

#include "builder/lock/record_steps.h"

/* A line of a request that the other request lacks. */
struct odd_line {
	const char *text;
	size_t index;
	size_t place; /* how many lines that both have come before it */
};

struct odd_lines {
	VEC_OF(struct odd_line);
};

static struct odd_lines lines_not_in(struct arena *arena, const struct strings *lines,
				     const struct strings *others)
{
	bool *is_taken = arena_array(arena, bool, others->len);
	struct odd_lines odd = { 0 };

	for (size_t i = 0; i < lines->len; i++) {
		const struct odd_line line = { .text = lines->items[i],
					       .index = i,
					       .place = i - odd.len };
		size_t twin = 0;

		while (twin < others->len &&
		       (is_taken[twin] || !streq(others->items[twin], line.text)))
			twin++;
		if (twin < others->len)
			is_taken[twin] = true;
		else
			vec_push(arena, &odd, line);
	}
	return odd;
}

/* Without the hash that record_request() puts after it. */
static struct str title_of(const char *line)
{
	const char *hash = strrchr(line, '#');

	return hash && hash > line ? (struct str){ .ptr = line, .len = hash - line - 1 }
				   : str_from(line);
}

static size_t likeness(const struct odd_line *a, const struct odd_line *b)
{
	size_t len = 0;

	while (a->text[len] && a->text[len] == b->text[len])
		len++;
	return a->place == b->place ? len + 1 : 0;
}

/* The first of those most like @line, or NULL if none is in its place. */
static const struct odd_line *most_like(const struct odd_lines *lines, const struct odd_line *line)
{
	const struct odd_line *best = NULL;

	vec_each (other, lines)
		if (other->text && likeness(line, other) > (best ? likeness(line, best) : 0))
			best = other;
	return best;
}

static const char *sentence(struct arena *arena, const struct stage *stage, size_t index,
			    const char *line, const char *verb)
{
	struct location location = stage->location;
	const struct str title = title_of(line);
	size_t seen = 0;

	vec_each (operation, &stage->operations)
		if (operation_recorded_as(operation) && seen++ == index)
			location = operation->location;
	return arena_printf(arena, "%s:%u: \"%.*s\" %s", location.file, location.line,
			    STR_ARG(title), verb);
}

void stale_steps_explain(struct arena *arena, const struct stage *stage,
			 const struct request *locked, struct strings *reasons)
{
	const struct strings now = record_request(arena, stage).lines;
	const struct strings before = locked ? locked->lines : (struct strings){ 0 };
	const struct odd_lines added = lines_not_in(arena, &now, &before);
	const struct odd_lines removed = lines_not_in(arena, &before, &now);

	/* The lock has only titles, so an edit is told by its place and by how it begins. */
	vec_each (line, &added) {
		const struct odd_line *old = most_like(&removed, line);
		const bool is_edit = old && most_like(&added, old) == line;

		strings_push(arena, reasons,
			     sentence(arena, stage, line->index, line->text,
				      is_edit ? "has changed" : "is new"));
		if (is_edit)
			removed.items[old - removed.items].text = NULL;
		line->text = NULL;
	}
	vec_each (line, &removed) {
		if (!line->text)
			continue;
		const struct str title = title_of(line->text);

		strings_pushf(arena, reasons, "the step \"%.*s\" is gone", STR_ARG(title));
	}
	if (added.len || removed.len)
		return;
	for (size_t i = 0; i < before.len; i++) {
		if (streq(now.items[i], before.items[i]))
			continue;
		strings_push(arena, reasons, sentence(arena, stage, i, now.items[i], "has moved"));
		return;
	}
}
