#include "builder/inputs/python/install/venv.h"

#include "base/text/path.h"

#define ORIGIN origin_of(ORIGIN_PYTHON, "venv")

#define ACTIVATE                                                         \
	"# Read this with `.` to put the virtual environment on PATH.\n" \
	"export VIRTUAL_ENV=%s\n"                                        \
	"case \":$PATH:\" in\n"                                          \
	"*\":$VIRTUAL_ENV/bin:\"*) ;;\n"                                 \
	"*) export PATH=\"$VIRTUAL_ENV/bin:$PATH\" ;;\n"                 \
	"esac\n"

#define CONFIGURATION "home = %s\ninclude-system-site-packages = false\nversion = %s\n"

static bool add_links(struct arena *arena, struct tree *tree, const struct venv *venv,
		      struct error *err)
{
	const char *const links[][2] = {
		{ "bin/python", venv->target->executable },
		{ "bin/python3", "python" },
		{ arena_printf(arena, "bin/python%s", venv->target->series), "python" },
		{ "lib64", "lib" },
	};

	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		if (!tree_add(tree,
			      &(struct tree_entry){ path_join(arena, venv->prefix, links[i][0]),
						    ORIGIN, S_IFLNK | 0777, .link = links[i][1] },
			      err))
			return false;
	return true;
}

struct venv venv_locate(struct arena *arena, const struct tree *tree,
			const struct python_target *target, const char *prefix)
{
	const char *bin = path_join(arena, prefix, "bin");
	struct venv venv = { .target = target,
			     .prefix = prefix,
			     .bin = bin,
			     .python = path_join(arena, bin, "python"),
			     .site_packages = arena_printf(arena, "%s/lib/python%s/site-packages",
							   prefix, target->series) };
	const struct tree_entry *program = tree_follow(tree, target->executable),
				*folder = tree_follow(tree, bin);
	bool has_packages = tree_follow(tree, venv.site_packages);

	venv.existed = tree_follow(tree, path_join(arena, prefix, "pyvenv.cfg")) &&
		       tree_follow(tree, venv.python) && has_packages;
	venv.is_virtual = venv.existed || !has_packages || !program || !folder ||
			  !streq(path_parent(arena, program->path), folder->path);
	if (!venv.is_virtual) {
		venv.existed = true;
		venv.python = program->path;
	}
	return venv;
}

bool venv_create(struct arena *arena, const struct store *store, struct tree *tree,
		 const struct python_target *target, const char *prefix, struct venv *out,
		 struct error *err)
{
	const char *bin = path_join(arena, prefix, "bin");
	const char *configuration = arena_printf(
		arena, CONFIGURATION, path_parent(arena, target->executable), target->version);

	*out = venv_locate(arena, tree, target, prefix);
	if (out->existed)
		return true;
	if (tree_find(tree, arena_printf(arena, "%s%s", out->python, target->series)) ||
	    tree_find(tree, out->python)) {
		fail(err, FAULT_INPUT,
		     "[python] prefix: %s has a Python already, but no environment for Python %s",
		     prefix, target->series);
		return fail_hint(err, "choose a new folder for the virtual environment");
	}
	return tree_add(tree, &(struct tree_entry){ out->site_packages, ORIGIN, S_IFDIR | 0755 },
			err) &&
	       add_links(arena, tree, out, err) &&
	       tree_write_file(tree, store, path_join(arena, prefix, "pyvenv.cfg"), 0644, ORIGIN,
			       str_from(configuration), err) &&
	       tree_write_file(tree, store, path_join(arena, bin, "activate"), 0644, ORIGIN,
			       str_from(arena_printf(arena, ACTIVATE, prefix)), err);
}
