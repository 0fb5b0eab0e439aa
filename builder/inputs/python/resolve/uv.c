#include "builder/inputs/python/resolve/uv.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/io/user_file.h"
#include "base/text/path.h"
#include "sbom/metadata/python.h"

#include <sys/param.h>

#define INSTALL_HINT "run `make setup` or `pipx install uv`, or import a lock with `lockfile`"
#define STATUS_NO_SOLUTION 1 /* for other failures it has 2 */

/* uv knows only some versions of glibc; an older one than the image's is safe. */
static const char *platform_name(struct arena *arena, const struct python_target *target)
{
	unsigned glibc = target->glibc_minor;
	unsigned known = glibc >= 31 ? MIN(glibc, 40) : glibc >= 28 ? 28 : 17;

	if (target->has_musl)
		return arena_printf(arena, "%s-unknown-linux-musl", target->platform->machine);
	return arena_printf(arena, "%s-manylinux_2_%u", target->platform->machine, known);
}

static bool write_list(struct arena *arena, const struct proxy *proxy, const char *name,
		       const struct python_requirements *list, struct error *err)
{
	struct strings lines = { 0 };

	/* The order steers uv's choices, and the lock does not depend on the recipe's. */
	vec_each (requirement, list)
		strings_pushf(arena, &lines, "%s\n", python_requirement_text(arena, requirement));
	strings_sort_unique(&lines);
	return file_replace(path_join(arena, proxy->folder, name),
			    str_from(strings_join(arena, &lines, "")), err);
}

static struct strings command_line(struct arena *arena, const struct uv_question *question)
{
	const struct python_target *target = question->target;
	struct strings argv = { 0 };

	/* uv takes its preferences from the output file. */
	strings_extend(arena, &argv,
		       &STRINGS("uv", "pip", "compile", "requirements.in", "--constraint",
				"constraints.in", "--output-file", "pins.txt", "--no-header",
				"--no-annotate", "--no-build", "--no-config",
				"--no-python-downloads", "--color", "never", "--python-version",
				target->version, "--python-platform",
				platform_name(arena, target)));
	return argv;
}

/* Only ever shown. Its hints are at flags that only we could pass. */
static const char *explanation(struct arena *arena, struct str errors)
{
	struct strings lines = { 0 };

	for (struct str line; str_next_line(&errors, &line);)
		if (str_trim(line).len && !str_contains(line, "hint:") &&
		    !starts_with(line.ptr, "warning: The requested Python"))
			strings_push(arena, &lines, str_dup(arena, line));
	return strings_join(arena, &lines, "\n");
}

static bool read_pins(struct arena *arena, struct str output, struct python_releases *out,
		      struct error *err)
{
	for (struct str line; str_next_line(&output, &line);) {
		struct python_requirement pin;

		if (!str_trim(line).len)
			continue;
		if (!python_requirement_parse(arena, line, &pin, err) ||
		    !python_requirement_exact(&pin))
			return fail(err, FAULT_SYSTEM, "uv printed a line that pins no version");
		vec_push(arena, out, { pin.name, python_requirement_exact(&pin) });
	}
	return true;
}

bool uv_resolve(struct arena *arena, const struct proxy *proxy, const struct uv_question *question,
		struct uv_answer *out, struct error *err)
{
	const struct process uv = { command_line(arena, question), &proxy->env, proxy->folder,
				    .install_hint = INSTALL_HINT };
	struct process_result result;

	if (!write_list(arena, proxy, "requirements.in", &question->requirements, err) ||
	    !write_list(arena, proxy, "constraints.in", &question->constraints, err) ||
	    !write_list(arena, proxy, "pins.txt", &question->preferences, err) ||
	    !process_run(arena, &uv, &result, err) || !proxy_check(proxy, err))
		return false;
	*out = (struct uv_answer){ 0 };
	if (!result.status)
		return read_pins(arena, result.output, &out->releases, err);
	out->conflict = explanation(arena, result.errors);
	if (result.status == STATUS_NO_SOLUTION)
		return true;
	fail(err, FAULT_SYSTEM, "uv failed with status %d", result.status);
	error_set_detail(err, "%s", out->conflict);
	return strstr(out->conflict, "No interpreter found") &&
	       fail_hint(err, "uv needs some python3 on this machine, of any version");
}
