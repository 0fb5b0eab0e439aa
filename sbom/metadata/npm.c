#include "sbom/metadata/npm.h"

#include "base/memory/map.h"
#include "sbom/licenses/license.h"

struct npm_target npm_target_of(const struct platform *platform, bool is_musl)
{
	const char *cpu = streq(platform->architecture, "amd64") ? "x64" : platform->architecture;

	return (struct npm_target){ .cpu = cpu, .libc = is_musl ? "musl" : "glibc" };
}

static void drop_overridden_members(cJSON *object)
{
	AUTO(arena) scratch = { 0 };
	struct map latest = { 0 };

	for (cJSON *member = object->child; member; member = member->next) {
		cJSON *earlier = map_get(&latest, member->string);

		map_put(&scratch, &latest, arena_strdup(&scratch, member->string), member);
		if (earlier)
			cJSON_Delete(cJSON_DetachItemViaPointer(object, earlier));
		if (cJSON_IsObject(member))
			drop_overridden_members(member);
	}
}

bool npm_manifest_parse(struct str text, cJSON **out, struct error *err)
{
	if (!json_check_size(text, err))
		return false;
	*out = cJSON_ParseWithLength(text.ptr, text.len); /* it skips a byte order mark */
	if (!*out || !cJSON_IsObject(*out))
		return fail(err, FAULT_INPUT, "package.json is not a JSON object");
	drop_overridden_members(*out);
	return true;
}

static int compare_names(const void *left, const void *right)
{
	const struct npm_dependency *a = left, *b = right;

	return strcmp(a->name, b->name);
}

struct npm_dependencies npm_manifest_dependencies(struct arena *arena, const cJSON *manifest,
						  bool with_dev)
{
	/* For a name in several lists, the first of these decides, as it does for npm. */
	static const char *const lists[] = { "devDependencies", "optionalDependencies",
					     "dependencies", "peerDependencies" };
	const cJSON *peer_facts = json_get(manifest, "peerDependenciesMeta");
	struct npm_dependencies found = { 0 };
	struct map seen = { 0 };

	for (size_t i = with_dev ? 0 : 1; i < ARRAY_LEN(lists); i++) {
		json_each (item, json_get(manifest, lists[i])) {
			struct npm_dependency dependency = {
				.name = arena_strdup(arena, item->string),
				.is_optional = streq(lists[i], "optionalDependencies"),
				.is_peer = streq(lists[i], "peerDependencies"),
			};

			if (!dependency.name || !map_add(arena, &seen, dependency.name))
				continue;
			if (dependency.is_peer)
				dependency.is_optional = cJSON_IsTrue(json_get(
					json_get(peer_facts, dependency.name), "optional"));
			vec_push(arena, &found, dependency);
		}
	}
	vec_sort(&found, compare_names);
	return found;
}

/* A list of names, of which one must match, and of "!name", of which none may. */
static bool admits(const cJSON *field, const char *value)
{
	AUTO(arena) scratch = { 0 };
	struct strings list = { 0 };
	bool names_any = false;

	if (field && cJSON_IsString(field))
		strings_push(&scratch, &list, field->valuestring);
	else
		json_copy_strings(&scratch, field, &list);
	vec_each (item, &list) {
		if (**item == '!' && streq(*item + 1, value))
			return false;
		names_any |= **item && **item != '!';
	}
	return !names_any || strings_contain(&list, value) || strings_equal(&list, &STRINGS("any"));
}

bool npm_manifest_runs_on(const cJSON *manifest, const struct npm_target *target)
{
	return admits(json_get(manifest, "os"), "linux") &&
	       admits(json_get(manifest, "cpu"), target->cpu) &&
	       admits(json_get(manifest, "libc"), target->libc);
}

/* Many fields are either a string or an object that has it under @key. */
static const char *text_or_member(const cJSON *value, const char *key)
{
	return value && cJSON_IsString(value) ? value->valuestring : json_text(value, key);
}

/* The old "licenses" list offers a choice. */
static const char *license_of(struct arena *arena, const cJSON *manifest)
{
	const cJSON *stated = json_get(manifest, "license") ?: json_get(manifest, "licenses");
	struct strings choices = { 0 };

	if (!cJSON_IsArray(stated))
		return license_expression(arena, str_from(text_or_member(stated, "type")));
	json_each (item, stated) {
		const char *choice =
			license_expression(arena, str_from(text_or_member(item, "type")));

		if (choice)
			strings_push(arena, &choices, choice);
	}
	return choices.len ? strings_join(arena, &choices, " OR ") : NULL;
}

/* A person is "Name <address> (url)", or an object of those. */
static const char *supplier_of(struct arena *arena, const cJSON *manifest)
{
	const cJSON *person =
		json_get(manifest, "author") ?: json_first(json_get(manifest, "maintainers"));
	struct str text = str_from(text_or_member(person, "name"));
	struct str name = str_trim(str_take_until(&text, "(\n"));
	const char *address = json_text(person, "email");

	if (address)
		return arena_printf(arena, "%.*s <%s>", STR_ARG(name), address);
	return name.len ? str_dup(arena, name) : NULL;
}

void npm_manifest_describe(struct arena *arena, const cJSON *manifest, struct component *component)
{
	component->supplier = supplier_of(arena, manifest);
	component->homepage = arena_strdup(arena, json_text(manifest, "homepage"));
	component->summary = arena_strdup(arena, json_text(manifest, "description"));
	component->license = license_of(arena, manifest);
}
