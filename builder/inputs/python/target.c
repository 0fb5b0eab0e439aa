#include "builder/inputs/python/target.h"

#include "base/text/path.h"
#include "sbom/metadata/dpkg_database.h"

#define NEWEST_MINOR 40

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

/* That of the default interpreter, if there are several. */
static const struct pin *interpreter_pin(struct arena *arena, const struct pins *debs)
{
	const struct pin *usual = pins_find(debs, "python3-minimal");
	unsigned wanted = usual ? number_after(str_from(usual->version), "3.") : 0;

	vec_each (pin, debs) {
		unsigned minor = number_after(str_from(pin->name), "python3.");

		if ((!wanted || minor == wanted) &&
		    streq(pin->name, arena_printf(arena, "python3.%u-minimal", minor)))
			return pin;
	}
	return usual;
}

void python_target_request(struct arena *arena, const struct lock *lock, struct strings *lines)
{
	struct pins debs = lock_select(arena, lock, DEB_ECOSYSTEM, NULL);
	const struct pin *python = interpreter_pin(arena, &debs), *libc = pins_find(&debs, "libc6");

	if (python)
		strings_pushf(arena, lines, "for python %s",
			      release_of(arena, str_from(python->version)));
	if (libc)
		strings_pushf(arena, lines, "for glibc %s",
			      release_of(arena, str_from(libc->version)));
}

const struct tree_entry *python_target_library(const struct python_target *target,
					       const struct tree *tree, const char *name)
{
	AUTO(arena) scratch = { 0 };
	const char *multiarch =
		arena_printf(&scratch, "lib/%s-linux-gnu", target->platform->machine);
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

static void find_executable(struct arena *arena, const struct tree *tree, const char *folder,
			    struct python_target *out)
{
	const char *usual = path_join(arena, folder, "python3");
	const struct tree_entry *program = tree_follow(tree, usual);

	out->executable = usual;
	out->minor = program ? number_after(str_from(path_name(program->path)), "python3.") : 0;
	for (unsigned minor = NEWEST_MINOR; minor && !out->minor; minor--) {
		out->executable = arena_printf(arena, "%s.%u", usual, minor);
		out->minor = tree_follow(tree, out->executable) ? minor : 0;
	}
}

/* An interpreter from a base image states its release in its headers or in dpkg's database. */
static bool read_version(struct arena *arena, const struct store *store, const struct tree *tree,
			 struct python_target *out, struct error *err)
{
	const char *header =
		arena_printf(arena, "%s/include/python3.%u/patchlevel.h",
			     path_parent(arena, path_parent(arena, out->executable)), out->minor);
	struct catalog installed = { 0 };
	struct str defines;

	if (!tree_read_file(arena, tree, store, header, &defines, err) ||
	    !dpkg_read_installed(arena, tree, store, &installed, err))
		return false;
	struct deb_packages minimal =
		catalog_named(&installed, arena_printf(arena, "python3.%u-minimal", out->minor));

	out->version =
		release_of(arena, text_after(text_after(defines, "#define PY_VERSION "), "\""));
	if (!out->version && minimal.len)
		out->version = release_of(arena, str_from(minimal.items[0]->version));
	if (number_after(str_from(out->version), "3.") != out->minor)
		out->version = arena_printf(arena, "3.%u.0", out->minor);
	return true;
}

static bool find_libc(struct arena *arena, const struct store *store, const struct tree *tree,
		      const struct pin *pin, struct python_target *out, struct error *err)
{
	const struct tree_entry *libc = python_target_library(out, tree, "libc.so.6");
	const char *musl = arena_printf(arena, "ld-musl-%s.so.1", out->platform->machine);
	AUTO(arena) scratch = { 0 };
	struct str version = str_from(pin ? pin->version : NULL);

	if (!pin && libc) {
		if (!content_read(&scratch, store, libc, &version, err))
			return false;
		version = text_after(version, "release version ");
	}
	out->glibc_minor = number_after(version, "2.");
	out->has_musl = !out->glibc_minor && python_target_library(out, tree, musl);
	return true;
}

bool python_target_find(struct arena *arena, const struct store *store, const struct tree *tree,
			const struct lock *lock, const struct platform *platform,
			struct python_target *out, struct error *err)
{
	struct pins debs = lock_select(arena, lock, DEB_ECOSYSTEM, platform);
	const struct pin *pin = interpreter_pin(arena, &debs);

	/* In the order of PATH. */
	*out = (struct python_target){ platform };
	find_executable(arena, tree, "/usr/local/bin", out);
	if (!out->minor && pin) {
		out->version = release_of(arena, str_from(pin->version));
		out->minor = number_after(str_from(out->version), "3.");
		out->executable = arena_printf(arena, "/usr/bin/python3.%u", out->minor);
	} else if (!out->minor) {
		find_executable(arena, tree, "/usr/bin", out);
	}
	if (!out->minor) {
		fail(err, FAULT_INPUT, "[python] needs an interpreter, and the image has none");
		return fail_hint(err, "add \"python3\" to the packages of [apt], or start from a "
				      "[base] that has it in /usr/local/bin or /usr/bin");
	}
	out->series = arena_printf(arena, "3.%u", out->minor);
	return (out->version || read_version(arena, store, tree, out, err)) &&
	       find_libc(arena, store, tree, pins_find(&debs, "libc6"), out, err);
}

const char *python_target_text(struct arena *arena, const struct python_target *target)
{
	return arena_printf(arena, "Python %s on %s%s", target->version, target->platform->name,
			    target->glibc_minor
				    ? arena_printf(arena, " with glibc 2.%u", target->glibc_minor)
			    : target->has_musl ? " with musl"
					       : "");
}
