#include "builder/inputs/npm/repository.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "builder/inputs/mirrored_url.h"

#include <strings.h>

bool npm_repository_parse(struct arena *arena, const char *text, const char **url, const char **ref,
			  bool *has_password)
{
	struct str rest = str_from(text), fragment = { 0 }, login;

	if (!(str_eat_prefix(&rest, "git+") || starts_with(text, "git://")) ||
	    !str_contains(rest, "://") || starts_with(rest.ptr, "file:"))
		return false;
	str_cut(rest, '#', &rest, &fragment);
	*url = url_without_login(arena, rest, &login);
	*ref = fragment.len ? str_dup(arena, fragment) : "HEAD";
	*has_password = str_contains(login, ":");
	return true;
}

/* The last that matches a path, or a folder above it, decides. */
struct rule {
	const char *pattern;
	bool keeps;
};

struct rules {
	VEC_OF(struct rule);
};

static void add_rule(struct arena *arena, struct rules *rules, const char *pattern, bool keeps)
{
	vec_push(arena, rules, { .pattern = pattern, .keeps = keeps });
	vec_push(arena, rules,
		 { .pattern = arena_printf(arena, "%s/**", pattern), .keeps = keeps });
}

/* As package.json names a file: from its own folder. */
static void add_listed(struct arena *arena, struct rules *rules, const char *text)
{
	struct str rest = str_from(text);
	bool keeps = !str_eat_prefix(&rest, "!");

	if (rest.len)
		add_rule(arena, rules, path_tidy(arena, arena_printf(arena, "/%s", rest.ptr)),
			 keeps);
}

static bool add_ignore_file(struct arena *arena, const struct store *store,
			    const struct tree_entry *file, struct rules *rules, struct error *err)
{
	const int folder_len = (int)(path_name(file->path) - file->path) - 1;
	struct str text;

	if (!content_read(arena, store, file, &text, err))
		return false;
	for (struct str line; str_next_line(&text, &line);) {
		line = str_trim(line);
		bool keeps = str_eat_prefix(&line, "!");

		if (line.len && *line.ptr != '#')
			add_rule(arena, rules,
				 arena_printf(arena, "%.*s%s", folder_len, file->path,
					      path_exclusion(arena, str_dup(arena, line))),
				 keeps);
	}
	return true;
}

/* A folder's .npmignore replaces its .gitignore, and "files" replaces the top folder's. */
static bool add_ignore_files(struct arena *arena, const struct store *store, bool lists_files,
			     const struct entries *files, struct rules *rules, struct error *err)
{
	struct map npmignores = { 0 };

	vec_each (file, files)
		if (ends_with((*file)->path, "/.npmignore"))
			map_add(arena, &npmignores, path_parent(arena, (*file)->path));
	vec_each (file, files) {
		const char *folder = path_parent(arena, (*file)->path);
		const char *counted = map_get(&npmignores, folder) ? ".npmignore" : ".gitignore";

		if (streq(path_name((*file)->path), counted) &&
		    !(lists_files && streq(folder, "/")) &&
		    !add_ignore_file(arena, store, *file, rules, err))
			return false;
	}
	return true;
}

static void add_fixed_rules(struct arena *arena, const cJSON *manifest, struct rules *rules)
{
	const struct strings never =
		STRINGS("/**/.npmignore", "/**/.gitignore", "/**/.npmrc", "/**/.DS_Store",
			"/**/._*", "/**/*.orig", "/**/npm-debug.log", "/node_modules",
			"/package-lock.json", "/yarn.lock", "/pnpm-lock.yaml", "/bun.lockb");
	const cJSON *programs = json_get(manifest, "bin");

	vec_each (pattern, &never)
		add_rule(arena, rules, *pattern, false);
	add_listed(arena, rules, "package.json");
	add_listed(arena, rules, json_text(manifest, "main"));
	add_listed(arena, rules, json_text(manifest, "browser"));
	add_listed(arena, rules, json_text(manifest, "bin"));
	json_each (program, programs)
		add_listed(arena, rules, program->valuestring);
}

static bool is_notice(const char *path)
{
	const struct strings names = STRINGS("/readme", "/license", "/licence", "/copying");

	vec_each (name, &names)
		if (!strncasecmp(path, *name, strlen(*name)) && strchr(".", path[strlen(*name)]))
			return true;
	return false;
}

bool npm_repository_pack(const struct store *store, const cJSON *manifest, struct entries *files,
			 struct error *err)
{
	const cJSON *listed = json_get(manifest, "files");
	const bool lists_files = cJSON_IsArray(listed);
	AUTO(arena) scratch = { 0 };
	struct rules rules = { 0 };
	size_t kept = 0;

	json_each (item, listed)
		add_listed(&scratch, &rules, item->valuestring);
	entries_sort(files);
	if (!add_ignore_files(&scratch, store, lists_files, files, &rules, err))
		return false;
	add_fixed_rules(&scratch, manifest, &rules);
	vec_each (file, files) {
		bool keeps = !lists_files;

		vec_each (rule, &rules)
			if (path_matches(rule->pattern, (*file)->path))
				keeps = rule->keeps;
		if (keeps || is_notice((*file)->path))
			files->items[kept++] = *file;
	}
	files->len = kept;
	return true;
}
