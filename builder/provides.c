#include "builder/provides.h"

#include "base/text/path.h"
#include "sbom/metadata/dpkg_database.h"

#include <sys/stat.h>

#define NEWEST_PYTHON_MINOR 40

struct question {
	struct arena *arena;
	const struct tree *tree;
	const struct store *store;
	const struct platform *platform;
	const struct promises *promises;
	struct catalog installed;
};

/* The number that follows @prefix at the start of @text, or zero. */
static unsigned number_after(struct str text, const char *prefix)
{
	uint64_t number;

	return str_eat_prefix(&text, prefix) && str_to_uint(str_take(&text, DIGITS), 10, &number) &&
			       number < 1000
		       ? number
		       : 0;
}

/* What follows the first @label in @text; empty without one. */
static struct str text_after(struct str text, const char *label)
{
	const char *found = text.len ? memmem(text.ptr, text.len, label, strlen(label)) : NULL;

	return str_skip(text, found ? found - text.ptr + strlen(label) : text.len);
}

static const char *release_of(struct arena *arena, struct str version)
{
	return version.len ? str_dup(arena, str_take(&version, DIGITS ".")) : NULL;
}

/* By dpkg's database. */
static const char *installed_release(const struct question *question, const char *package)
{
	struct deb_packages found = catalog_named(&question->installed, package);

	return found.len ? release_of(question->arena, str_from(found.items[0]->version)) : NULL;
}

const struct tree_entry *provided_library(const struct tree *tree, const struct platform *platform,
					  const char *name)
{
	AUTO(arena) scratch = { 0 };
	const char *multiarch = arena_printf(&scratch, "lib/%s-linux-gnu", platform->machine);
	const struct strings roots = STRINGS("/usr/local", "", "/usr"),
			     folders = STRINGS(multiarch, "lib64", "lib");

	vec_each (root, &roots) {
		vec_each (folder, &folders) {
			const struct tree_entry *library = tree_follow(
				tree, arena_printf(&scratch, "%s/%s/%s", *root, *folder, name));

			if (library && S_ISREG(library->mode))
				return library;
		}
	}
	return NULL;
}

static bool ask_for_libc(const struct question *question, struct provided *out, struct error *err)
{
	const struct tree_entry *glibc =
		provided_library(question->tree, question->platform, "libc.so.6");
	const char *musl =
		arena_printf(question->arena, "ld-musl-%s.so.1", question->platform->machine);
	struct str version =
		str_from(question->promises->glibc ?: installed_release(question, "libc6"));
	AUTO(arena) scratch = { 0 };

	if (!version.len && glibc) {
		if (!content_read(&scratch, question->store, glibc, &version, err))
			return false;
		version = text_after(version, "release version ");
	}
	out->glibc_minor = number_after(version, "2.");
	if (out->glibc_minor)
		out->libc = LIBC_GLIBC;
	else if (provided_library(question->tree, question->platform, musl))
		out->libc = LIBC_MUSL;
	return true;
}

/* Returns its minor version, or zero if @folder has no interpreter. */
static unsigned find_python(const struct question *question, const char *folder, const char **path)
{
	const char *usual = path_join(question->arena, folder, "python3");
	const struct tree_entry *program = tree_follow(question->tree, usual);
	unsigned minor = program ? number_after(str_from(path_name(program->path)), "python3.") : 0;

	*path = usual;
	if (minor)
		return minor;
	for (minor = NEWEST_PYTHON_MINOR; minor; minor--) {
		*path = arena_printf(question->arena, "%s.%u", usual, minor);
		if (tree_follow(question->tree, *path))
			return minor;
	}
	*path = NULL;
	return 0;
}

/* An interpreter states its release in its headers or in its package's record. */
static bool read_python_version(const struct question *question, struct provided *out,
				struct error *err)
{
	struct arena *arena = question->arena;
	const char *header = arena_printf(arena, "%s/include/python3.%u/patchlevel.h",
					  path_parent(arena, path_parent(arena, out->python)),
					  out->python_minor);
	struct str defines;

	if (!tree_read_file(arena, question->tree, question->store, header, &defines, err))
		return false;
	out->python_version =
		release_of(arena, text_after(text_after(defines, "#define PY_VERSION "), "\""))
			?: installed_release(question, arena_printf(arena, "python3.%u-minimal",
								    out->python_minor));
	if (number_after(str_from(out->python_version), "3.") != out->python_minor)
		out->python_version = arena_printf(arena, "3.%u.0", out->python_minor);
	return true;
}

/* In the order of PATH. */
static bool ask_for_python(const struct question *question, struct provided *out, struct error *err)
{
	const char *promised = question->promises->python;

	out->python_minor = find_python(question, "/usr/local/bin", &out->python);
	if (!out->python && number_after(str_from(promised), "3.")) {
		out->python_minor = number_after(str_from(promised), "3.");
		out->python =
			arena_printf(question->arena, "/usr/bin/python3.%u", out->python_minor);
		out->python_version = promised;
		return true;
	}
	if (!out->python)
		out->python_minor = find_python(question, "/usr/bin", &out->python);
	return !out->python || read_python_version(question, out, err);
}

static bool read_node_header(const struct question *question, const char *prefix, const char **out,
			     struct error *err)
{
	const struct strings names = STRINGS("MAJOR", "MINOR", "PATCH");
	struct arena *arena = question->arena;
	struct strings numbers = { 0 };
	struct str defines;

	if (!tree_read_file(arena, question->tree, question->store,
			    path_join(arena, prefix, "include/node/node_version.h"), &defines, err))
		return false;
	vec_each (name, &names) {
		const char *number = release_of(
			arena, text_after(defines,
					  arena_printf(arena, "#define NODE_%s_VERSION ", *name)));

		if (number && *number)
			strings_push(arena, &numbers, number);
	}
	*out = numbers.len == names.len ? strings_join(arena, &numbers, ".") : NULL;
	return true;
}

static bool ask_for_node(const struct question *question, struct provided *out, struct error *err)
{
	if (tree_follow(question->tree, "/usr/local/bin/node"))
		return read_node_header(question, "/usr/local", &out->node_version, err);
	out->node_version = question->promises->node ?: installed_release(question, "nodejs");
	return out->node_version || read_node_header(question, "/usr", &out->node_version, err);
}

bool provides_ask(struct arena *arena, const struct tree *tree, const struct store *store,
		  const struct platform *platform, const struct promises *promises,
		  struct provided *out, struct error *err)
{
	struct question question = { .arena = arena,
				     .tree = tree,
				     .store = store,
				     .platform = platform,
				     .promises = promises };
	AUTO(arena) scratch = { 0 };

	*out = (struct provided){ 0 };
	if (!dpkg_read_installed(&scratch, tree, store, &question.installed, err) ||
	    !distribution_of_tree(arena, tree, store, &out->distribution, err))
		return false;
	return ask_for_libc(&question, out, err) && ask_for_python(&question, out, err) &&
	       ask_for_node(&question, out, err);
}
