#include "builder/inputs/python/install/entry_points.h"

#include <ctype.h>

#define LAUNCHER                         \
	"#!%s\n"                         \
	"import sys\n"                   \
	"from %s import %.*s\n"          \
	"if __name__ == \"__main__\":\n" \
	"    sys.exit(%s())\n"

/* Bytes beyond ASCII may be letters; none can break out of the launcher's syntax. */
static bool is_dotted_name(const char *text)
{
	for (const char *next = text; *next; next++)
		if (isascii(*next) && !strchr(LETTERS DIGITS "_.", *next))
			return false;
	return *text && *text != '.' && !ends_with(text, ".");
}

/* "name = module:object.attribute [extras]" */
static bool read_command(struct arena *arena, struct str line, const struct venv *venv,
			 struct launchers *out, struct error *err)
{
	struct str left, target, before, after;

	str_cut(line, '=', &left, &target);
	str_cut(str_take_until(&target, "["), ':', &before, &after);
	const char *name = str_dup(arena, str_trim(left)),
		   *module = str_dup(arena, str_trim(before)),
		   *object = str_dup(arena, str_trim(after));

	if (!*name || consists_of(name, ".") || strchr(name, '/') || !is_dotted_name(module) ||
	    !is_dotted_name(object))
		return fail(err, FAULT_INPUT,
			    "entry_points.txt: \"%.*s\" is not of the form \"command = "
			    "module:function\"",
			    STR_ARG(line));
	const char *script = arena_printf(arena, LAUNCHER, venv->python, module,
					  (int)strcspn(object, "."), object, object);

	/* pip's wheel serves every Python 3, so installers add the command for their own. */
	if (starts_with(name, "pip3.") && starts_with(module, "pip."))
		return true;
	if (streq(name, "pip3") && starts_with(module, "pip."))
		vec_push(arena, out,
			 { arena_printf(arena, "pip%s", venv->target->series), script });
	vec_push(arena, out, { name, script });
	return true;
}

bool entry_points_read(struct arena *arena, struct str text, const struct venv *venv,
		       struct launchers *out, struct error *err)
{
	bool in_commands = false;

	for (struct str line; str_next_line(&text, &line);) {
		line = str_trim(line);
		if (!line.len || strchr("#;", *line.ptr))
			continue;
		if (*line.ptr == '[')
			in_commands =
				str_is(line, "[console_scripts]") || str_is(line, "[gui_scripts]");
		else if (in_commands && !read_command(arena, line, venv, out, err))
			return false;
	}
	return true;
}
