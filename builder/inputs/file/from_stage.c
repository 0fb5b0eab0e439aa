#include "builder/inputs/file/from_stage.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "base/text/suggest.h"

#include <sys/stat.h>

static bool fail_missing(const struct image_state *from, const struct entries *all,
			 const char *source, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct tree_entry *folder = tree_follow(from->tree, path_parent(&scratch, source));
	struct strings names = { 0 };

	vec_each (entry, all)
		if (folder && streq(path_parent(&scratch, (*entry)->path), folder->path))
			strings_push(&scratch, &names, path_name((*entry)->path));
	const char *near = suggest(&scratch, path_name(source), &names);

	fail(err, FAULT_INPUT, "the stage \"%s\" has no %s", from->stage->name, source);
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(
			      err,
			      "with \"stage\", the source is a path in that stage, and no pattern");
}

static bool is_excluded(const struct strings *exclude, const char *path)
{
	AUTO(arena) scratch = { 0 };

	for (; exclude->len && *path && !streq(path, "/"); path = path_parent(&scratch, path))
		vec_each (pattern, exclude)
			if (path_matches(*pattern, path))
				return true;
	return false;
}

bool stage_list_files(struct arena *arena, const struct image_state *from, const char *source,
		      const struct strings *exclude, struct entries *out, struct error *err)
{
	const struct tree_entry *top = tree_follow(from->tree, source);
	const struct entries all = tree_list(arena, from->tree);

	*out = (struct entries){ 0 };
	if (!top)
		return fail_missing(from, &all, source, err);
	size_t top_len = streq(top->path, "/") ? 0 : strlen(top->path);

	vec_each (entry, &all) {
		if (!path_is_within((*entry)->path, top->path) ||
		    is_excluded(exclude, (*entry)->path + top_len))
			continue;
		struct tree_entry *listed = arena_copy(arena, *entry, sizeof(**entry));

		listed->path += top_len;
		vec_push(arena, out, listed);
	}
	return true;
}

bool origin_survives_copy(const struct origin *origin)
{
	enum origin_kind kind = origin_kind(origin);

	return kind == ORIGIN_PACKAGE || kind == ORIGIN_DOWNLOAD || kind == ORIGIN_GIT;
}

void stage_inherit_owners(struct image_state *state, const struct image_state *from,
			  const struct entries *copied)
{
	AUTO(arena) scratch = { 0 };
	struct map origins = { 0 };

	vec_each (entry, copied)
		if (!S_ISDIR((*entry)->mode) && origin_survives_copy((*entry)->origin))
			map_add(&scratch, &origins, (*entry)->origin->text);
	vec_each (component, &from->inventory.components) {
		if (!component->origin || !map_get(&origins, component->origin->text))
			continue;
		image_state_add_component(state, component);
		/* Advisories for a distribution's packages are matched by its release. */
		if (!state->inventory.os.name)
			state->inventory.os = from->inventory.os;
	}
	vec_each (hint, &from->layer_hints)
		if (map_get(&origins, hint->origin->text))
			vec_push(state->arena, &state->layer_hints, *hint);
}
