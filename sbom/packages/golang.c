/* Go's modules, and its standard library under the name "stdlib". */
#include "base/memory/buf.h"
#include "sbom/metadata/go_build_info.h"
#include "sbom/packages/file_name.h"
#include "sbom/packages/type.h"
#include "sbom/versions/semver.h"

#include <ctype.h>

/* A module proxy writes "!b" for "B". */
static struct str unescape(struct arena *arena, struct str text)
{
	AUTO(buf) plain = { 0 };

	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] == '!' && i + 1 < text.len)
			buf_putc(&plain, (char)toupper((unsigned char)text.ptr[++i]));
		else
			buf_putc(&plain, text.ptr[i]);
	return buf_keep(arena, &plain);
}

/* MODULE/@v/VERSION.zip, where the module begins with a host's name. */
static bool recognize(struct arena *arena, const char *path, struct artifact_name *out)
{
	struct str module = str_from(path), version;

	take_last_field(&module, '/');
	if (!file_stem(path, ".zip", &version) || !str_eat_suffix(&module, "/@v"))
		return false;
	for (struct str rest = module, folder; str_next(&rest, '/', &folder); module = rest)
		if (str_contains(folder, "."))
			break;
	out->name = unescape(arena, module);
	out->version = unescape(arena, version);
	return true;
}

/* "1.22.1" of "go1.22.1 X:boringcrypto". NULL for a toolchain that was never released. */
static const char *library_version(struct arena *arena, struct str toolchain)
{
	if (!str_eat_prefix(&toolchain, "go"))
		return NULL;
	return str_dup(arena, str_take(&toolchain, DIGITS LOWERCASE "."));
}

static bool read_program(const struct package_file *file, struct error *err)
{
	struct arena *arena = file->search->arena;
	AUTO(program) program = { 0 };
	struct go_build_info info;

	if (!program_open(&program, file->search->store, file->entry, err) ||
	    !go_build_info_read(file->scratch, &program, &info, err))
		return false;
	if (!info.toolchain.len)
		return true;
	search_add(file, (struct component){ .name = "stdlib",
					     .version = library_version(arena, info.toolchain),
					     .license = "BSD-3-Clause" });
	vec_each (module, &info.modules) {
		const char *name = str_dup(arena, module->path);

		if (module->version.len)
			search_add(file, (struct component){
						 .name = name,
						 .version = str_dup(arena, module->version) });
		else
			search_add_as_is(
				file, (struct component){ .ecosystem = file->type, .name = name });
	}
	return true;
}

static bool find(struct package_search *search, struct error *err)
{
	return search_read_programs(search, "golang", read_program, err);
}

const struct package_type golang_type = {
	.name = "golang",
	.normalize_name = name_in_lower_case, /* as many tools write it in a purl */
	.compare_versions = semver_compare,
	.osv_name = "Go",
	.recognize = recognize,
	.find = find,
};
