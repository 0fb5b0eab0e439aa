/* The links in node_modules/.bin. */
#include "base/text/path.h"
#include "builder/inputs/npm/install/install.h"
#include "builder/inputs/npm/names.h"

#include <sys/param.h>

#define MAX_SHEBANG_SIZE 2048

/* @target as npm reads it: from the package's folder, which ".." cannot leave. */
static const char *confine(struct arena *arena, const char *target)
{
	const char *path = "/";

	for (struct str rest = str_from(target); rest.len; str_take(&rest, "/\\")) {
		struct str name = str_take_until(&rest, "/\\");

		if (str_is(name, ".."))
			path = path_parent(arena, path);
		else if (name.len && !str_is(name, "."))
			path = path_join(arena, path, str_dup(arena, name));
	}
	return path;
}

/* A "#!" line that ends in CRLF would name an interpreter that does not exist. */
static bool mend_shebang(const struct store *store, struct tree_entry *file, struct error *err)
{
	struct tree_entry start = *file;
	AUTO(arena) scratch = { 0 };
	AUTO(buf) mended = { 0 };
	struct str text, line, rest;

	start.content.size = MIN(file->content.size, MAX_SHEBANG_SIZE);
	if (!content_read(&scratch, store, &start, &text, err))
		return false;
	if (!starts_with(text.ptr, "#!") || !str_cut(text, '\n', &line, &rest) ||
	    !str_eat_suffix(&line, "\r"))
		return true;
	if (!content_read(&scratch, store, file, &text, err))
		return false;
	buf_put_str(&mended, line);
	buf_put_str(&mended, str_skip(text, line.len + 1));
	return content_set(store, file, buf_str(&mended), err);
}

static bool is_global(const struct npm_install *install, const struct npm_package *package)
{
	return install->config->global && !strstr(package->location, "/node_modules/");
}

static struct tree_entry link_to(const struct npm_install *install,
				 const struct npm_package *package, const char *name,
				 const char *target)
{
	struct arena *arena = install->state->arena;
	const char *location = package->link ?: package->location,
		   *imported = npm_location_name(location);
	struct tree_entry link = { .origin = package->origin, .mode = S_IFLNK };

	if (is_global(install, package) && package->is_requested) {
		link.path = path_join(arena, install->config->programs, name);
		link.link = arena_printf(arena, "../lib/%s%s", location, target);
		return link;
	}
	link.path = path_join(
		arena, install->config->home,
		arena_printf(arena, "%.*s.bin/%s", (int)(imported - location), location, name));
	link.link = arena_printf(arena, "../%s%s", imported, target);
	return link;
}

static bool link_program(const struct npm_install *install, const struct npm_package *package,
			 const char *name, const char *target, struct error *err)
{
	struct image_state *state = install->state;
	struct arena *arena = state->arena;

	for (const char *separator; (separator = strpbrk(name, "/\\:"));)
		name = separator + 1;
	if (!target || !*name || streq(name, ".") || streq(name, ".."))
		return true;
	target = confine(arena, target);
	const struct tree_entry link = link_to(install, package, name, target);
	const struct tree_entry *found =
		tree_find(state->tree, arena_printf(arena, "%s%s", package->folder, target));
	const struct tree_entry *taken = tree_find(state->tree, link.path);

	if (!found || !S_ISREG(found->mode))
		return true;
	if (taken && !streq(taken->link, link.link)) {
		report(state->ctx->reporter, REPORT_WARNING,
		       "%s is that of %s; %s has a program of the same name", link.path,
		       taken->origin->text, package->origin->text);
		return true;
	}
	struct tree_entry program = *found;

	program.mode = S_IFREG | 0755;
	return mend_shebang(state->ctx->store, &program, err) &&
	       tree_add(state->tree, &program, err) && tree_add(state->tree, &link, err);
}

/* Without "bin", every visible file beneath "directories.bin" is a program. */
static bool link_folder(const struct npm_install *install, const struct npm_package *package,
			struct error *err)
{
	const char *folder = json_text(json_get(package->manifest, "directories"), "bin");

	if (!folder)
		return true;
	folder = confine(install->state->arena, folder);
	vec_each (item, &package->files) {
		const char *path = (*item)->path;

		if (path_is_within(path, folder) && !strstr(path + strlen(folder) - 1, "/.") &&
		    !link_program(install, package, path, path, err))
			return false;
	}
	return true;
}

static bool link_package(const struct npm_install *install, const struct npm_package *package,
			 struct error *err)
{
	const cJSON *programs = json_get(package->manifest, "bin");

	if (!programs)
		return link_folder(install, package, err);
	if (cJSON_IsString(programs))
		return link_program(install, package, package->name, programs->valuestring, err);
	json_each (program, programs)
		if (cJSON_IsString(program) &&
		    !link_program(install, package, program->string ?: program->valuestring,
				  program->valuestring, err))
			return false;
	return true;
}

bool npm_link_programs(const struct npm_install *install, struct error *err)
{
	vec_each (package, &install->packages)
		if (!link_package(install, *package, err))
			return fail_within(err, "package \"%s\"", (*package)->name);
	return true;
}
