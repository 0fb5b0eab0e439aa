#include "builder/dockerfile/named_contexts.h"

#include "base/text/pairs.h"
#include "oci/image/reference.h"

#define IMAGE_PREFIX "docker-image://"
#define FOLDER_IN_JSON "folder"

static bool open_one(struct arena *arena, const char *source, const char *lock_path,
		     struct named_context *out, struct error *err)
{
	if (starts_with(source, IMAGE_PREFIX)) {
		out->image = source + strlen(IMAGE_PREFIX);
		return reference_parse_docker(arena, out->image, &(struct reference){ 0 }, err);
	}
	if (strstr(source, "://") || starts_with(source, "git@")) {
		fail(err, FAULT_USAGE, "it takes a folder or " IMAGE_PREFIX "IMAGE");
		return fail_hint(err, "push a layout to a registry, and fetch a URL with ADD");
	}
	return !*source || context_open(arena, source, NULL, lock_path, &out->folder, err);
}

bool named_contexts_open(struct arena *arena, const struct strings *given, const char *lock_path,
			 struct named_contexts *out, struct error *err)
{
	vec_each (pair, given) {
		struct str name, source;

		str_cut(str_from(*pair), '=', &name, &source);
		struct named_context context = { .name = str_dup(arena, name) };

		if (!open_one(arena, str_dup(arena, source), lock_path, &context, err))
			return fail_within(err, "--build-context %s", context.name);
		vec_push(arena, out, context);
	}
	return true;
}

static const char *full_name(struct arena *arena, const char *name)
{
	AUTO(error) ignored = { 0 };
	struct reference reference;

	if (!reference_parse_docker(arena, name, &reference, &ignored))
		return lowercase(arena, str_from(name));
	return arena_printf(arena, "%s %s", reference_repository(arena, &reference),
			    reference_target(arena, &reference));
}

const struct named_context *named_contexts_find(const struct named_contexts *contexts,
						const char *name)
{
	AUTO(arena) scratch = { 0 };

	vec_each (context, contexts)
		if (str_is_nocase(str_from(name), context->name) ||
		    streq(full_name(&scratch, name), full_name(&scratch, context->name)))
			return context;
	return NULL;
}

cJSON *named_contexts_to_json(const struct named_contexts *contexts)
{
	cJSON *json = cJSON_CreateObject();

	vec_each (context, contexts)
		json_add(json, context->name,
			 context->image ? json_stringf(IMAGE_PREFIX "%s", context->image)
					: json_string(FOLDER_IN_JSON));
	return json_unless_empty(json);
}

struct strings named_contexts_from_json(struct arena *arena, const cJSON *json,
					const struct strings *given)
{
	struct strings pairs = { 0 };

	pairs_from_json(arena, json, &pairs);
	vec_each (pair, &pairs) {
		const char *name = arena_copy(arena, *pair, strcspn(*pair, "="));

		if (!starts_with(*pair + strlen(name), "=" IMAGE_PREFIX))
			*pair = arena_printf(arena, "%s=%s", name, pairs_get(given, name) ?: "");
	}
	return pairs;
}
