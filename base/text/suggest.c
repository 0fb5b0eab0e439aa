#include "base/text/suggest.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/param.h>

#define LONGEST_NAME 63
#define MOST_SUGGESTIONS 3

struct candidate {
	const char *name;
	size_t distance;
};

/* Edits between two names, where swapping neighbours counts as one and case as none. */
static size_t edit_distance(struct str a, struct str b)
{
	uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

	for (size_t i = 0; i <= a.len; i++) {
		for (size_t j = 0; j <= b.len; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			bool differ =
				tolower((uint8_t)a.ptr[i - 1]) != tolower((uint8_t)b.ptr[j - 1]);
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a.ptr[i - 1] == b.ptr[j - 2] &&
			    a.ptr[i - 2] == b.ptr[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a.len][b.len];
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->distance, b->distance) ?: strcmp(a->name, b->name);
}

const char *suggest(struct arena *arena, const char *typed, const struct strings *known)
{
	VEC(struct candidate) near = { 0 };
	struct str wanted = str_from(typed);
	size_t tolerance = 1 + wanted.len / 4;

	vec_each (name, known) {
		struct str other = str_from(*name);

		if (wanted.len > LONGEST_NAME || other.len > LONGEST_NAME)
			continue;
		size_t distance = edit_distance(wanted, other);

		if (distance <= tolerance || (wanted.len > 2 && starts_with(*name, typed)))
			vec_push(arena, &near, { *name, distance });
	}
	vec_sort(&near, compare_candidates);

	AUTO(buf) phrase = { 0 };
	size_t count = 0;

	while (count < MIN(near.len, MOST_SUGGESTIONS) &&
	       near.items[count].distance <= near.items[0].distance + (near.len > MOST_SUGGESTIONS))
		count++;
	for (size_t i = 0; i < count; i++)
		buf_printf(&phrase, "%s\"%s\"",
			   !i		   ? ""
			   : i + 1 < count ? ", "
					   : " or ",
			   near.items[i].name);
	return count ? buf_keep(arena, &phrase).ptr : NULL;
}

const char *suggest_file(struct arena *arena, const char *path)
{
	const char *name = path_name(path), *ending = strrchr(name, '.') ?: "";
	AUTO_FD folder = open(path_parent(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(error) unreadable = { 0 };
	struct strings all, alike = { 0 };

	if (folder < 0 || !folder_list(arena, folder, &all, &unreadable))
		return NULL;
	vec_each (other, &all)
		if (ends_with(*other, ending) && !streq(*other, name))
			strings_push(arena, &alike, *other);
	return suggest(arena, name, &alike);
}
