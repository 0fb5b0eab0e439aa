#include "builder/provides.h"

#include "base/text/path.h"
#include "sbom/metadata/dpkg_database.h"

#include <sys/stat.h>

#define NEWEST_PYTHON_MINOR 40
#define USUAL_FOLDERS "/usr/local/bin:/usr/bin"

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

	*out = (struct provided){ .promises = *promises };
	return dpkg_read_installed(&scratch, tree, store, &question.installed, err) &&
	       distribution_of_tree(arena, tree, store, &out->distribution, err) &&
	       ask_for_libc(&question, out, err);
}

static struct strings folders_of(struct arena *arena, const struct program_search *search)
{
	struct str rest = str_from(arena_printf(arena, "%s:" USUAL_FOLDERS, search->folders ?: ""));
	struct strings folders = { 0 };

	for (struct str folder; str_next(&rest, ':', &folder);)
		if (folder.len && *folder.ptr == '/')
			strings_push(arena, &folders, path_tidy(arena, str_dup(arena, folder)));
	return folders;
}

/* "/usr" of "/usr/bin/python3". */
static const char *home_of(struct arena *arena, const char *program)
{
	return path_parent(arena, path_parent(arena, program));
}

/* The same for the file that @program leads to. */
static const char *real_home_of(struct arena *arena, const struct program_search *search,
				const char *program)
{
	return home_of(arena, search->folders ? tree_follow(search->tree, program)->path : program);
}

static bool read_installed_release(struct arena *arena, const struct program_search *search,
				   const char *package, const char **out, struct error *err)
{
	struct question question = { .arena = arena };
	AUTO(arena) scratch = { 0 };

	if (!dpkg_read_installed(&scratch, search->tree, search->store, &question.installed, err))
		return false;
	*out = installed_release(&question, package);
	return true;
}

/* By the name of its file or else, for a plain "python", by the library beside it. */
static struct provided_program python_at(struct arena *arena, const struct program_search *search,
					 const char *path)
{
	const struct tree_entry *file = tree_follow(search->tree, path);

	if (!file)
		return (struct provided_program){ 0 };
	const char *name = path_name(file->path), *home = home_of(arena, file->path);
	unsigned minor = number_after(str_from(name), "python3.");
	bool is_plain = search->folders && (streq(name, "python3") || streq(name, "python"));

	for (unsigned tried = NEWEST_PYTHON_MINOR; is_plain && tried && !minor; tried--)
		if (tree_follow(search->tree,
				arena_printf(arena, "%s/lib/python3.%u/os.py", home, tried)))
			minor = tried;
	if (search->folders &&
	    tree_follow(search->tree, path_join(arena, home_of(arena, path), "pyvenv.cfg"))) {
		/* One that holds a copy of its interpreter is no use without the original. */
		minor = path_is_within(file->path, home_of(arena, path)) ? 0 : minor;
		path = file->path;
	}
	return (struct provided_program){ .path = minor ? path : NULL, .minor = minor };
}

static struct provided_program python_in(struct arena *arena, const struct program_search *search,
					 const char *folder)
{
	const char *usual = path_join(arena, folder, "python3"),
		   *promised = search->promises.python;
	unsigned minor = number_after(str_from(promised), "3.");

	if (minor && streq(folder, "/usr/bin"))
		return (struct provided_program){ .path = arena_printf(arena, "%s.%u", usual,
								       minor),
						  .version = promised,
						  .minor = minor };
	struct provided_program found = python_at(arena, search, usual);

	if (found.path ||
	    tree_follow(search->tree, path_join(arena, path_parent(arena, folder), "pyvenv.cfg")))
		return found;
	for (minor = NEWEST_PYTHON_MINOR; minor; minor--) {
		const char *path = arena_printf(arena, "%s.%u", usual, minor);

		if (tree_follow(search->tree, path))
			return (struct provided_program){ .path = path, .minor = minor };
	}
	return found;
}

/* An interpreter states its release in its headers or in its package's record. */
static bool read_python_version(struct arena *arena, const struct program_search *search,
				struct provided_program *python, struct error *err)
{
	const char *header = arena_printf(arena, "%s/include/python3.%u%s/patchlevel.h",
					  real_home_of(arena, search, python->path), python->minor,
					  search->folders && python->minor < 8 ? "m" : "");
	const char *package = arena_printf(arena, "python3.%u-minimal", python->minor);
	struct str defines;

	if (!tree_read_file(arena, search->tree, search->store, header, &defines, err))
		return false;
	python->version =
		release_of(arena, text_after(text_after(defines, "#define PY_VERSION "), "\""));
	if (!python->version &&
	    !read_installed_release(arena, search, package, &python->version, err))
		return false;
	if (number_after(str_from(python->version), "3.") != python->minor)
		python->version = arena_printf(arena, "3.%u.0", python->minor);
	return true;
}

bool provided_python(struct arena *arena, const struct program_search *search, const char *named,
		     struct provided_program *out, struct error *err)
{
	const struct strings folders = folders_of(arena, search);

	*out = named ? python_at(arena, search, named) : (struct provided_program){ 0 };
	vec_each (folder, &folders)
		if (!named && !out->path)
			*out = python_in(arena, search, *folder);
	return !out->path || out->version || read_python_version(arena, search, out, err);
}

static bool read_node_header(struct arena *arena, const struct program_search *search,
			     const char *prefix, const char **out, struct error *err)
{
	const struct strings names = STRINGS("MAJOR", "MINOR", "PATCH");
	struct strings numbers = { 0 };
	struct str defines;

	if (!tree_read_file(arena, search->tree, search->store,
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

bool provided_node(struct arena *arena, const struct program_search *search,
		   struct provided_program *out, struct error *err)
{
	const struct strings folders = folders_of(arena, search);

	*out = (struct provided_program){ 0 };
	vec_each (folder, &folders) {
		const char *path = path_join(arena, *folder, "node");

		if (search->promises.node && streq(*folder, "/usr/bin")) {
			*out = (struct provided_program){ .path = path,
							  .version = search->promises.node };
			return true;
		}
		if (!tree_follow(search->tree, path))
			continue;
		const char *home = real_home_of(arena, search, path);

		out->path = path;
		if (!read_node_header(arena, search, home, &out->version, err))
			return false;
		out->headers = out->version ? home : NULL;
		return out->version || !streq(home, "/usr") ||
		       read_installed_release(arena, search, "nodejs", &out->version, err);
	}
	return true;
}
