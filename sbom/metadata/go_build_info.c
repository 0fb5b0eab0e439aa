#include "sbom/metadata/go_build_info.h"

#include <sys/param.h>

#define MAGIC "\xff Go buildinf:"
#define POINTER_SIZE_AT 14
#define FLAGS_AT 15
#define POINTERS_AT 16
#define HEADER_SIZE 32
#define FLAG_INLINE_STRINGS 2
#define SENTINEL_SIZE 16 /* on either side of the modules */
#define MAX_MODULES_SIZE (16 * MIB)
#define UPX_MARK_WITHIN KIB

/* Since Go 1.18 a string follows its length, in groups of seven bits. */
static bool take_inline_string(struct str *rest, struct str *out)
{
	uint64_t len = 0;

	for (unsigned shift = 0; rest->len && shift < 64; shift += 7) {
		unsigned char byte = *rest->ptr;

		*rest = str_skip(*rest, 1);
		len |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (len > rest->len)
			return false;
		*out = (struct str){ rest->ptr, len };
		*rest = str_skip(*rest, len);
		return true;
	}
	return false;
}

/* Before that, the header pointed to each string's address and length. */
static bool follow_pointer(const struct program *program, struct str header, size_t index,
			   struct str *out)
{
	size_t size = (unsigned char)header.ptr[POINTER_SIZE_AT];

	if (size != 4 && size != 8)
		return false;
	struct str string = program_at(
		program, program_number(program, header, POINTERS_AT + index * size, size));
	struct str bytes = program_at(program, program_number(program, string, 0, size));

	*out = (struct str){ bytes.ptr, program_number(program, string, size, size) };
	return out->len <= bytes.len;
}

static bool read_strings(const struct program *program, struct str header, struct str *toolchain,
			 struct str *modules)
{
	if (header.len < HEADER_SIZE || memcmp(header.ptr, MAGIC, strlen(MAGIC)) != 0)
		return false;
	if (!(header.ptr[FLAGS_AT] & FLAG_INLINE_STRINGS))
		return follow_pointer(program, header, 0, toolchain) &&
		       follow_pointer(program, header, 1, modules);
	struct str rest = str_skip(header, HEADER_SIZE);

	return take_inline_string(&rest, toolchain) && take_inline_string(&rest, modules);
}

static void read_modules(struct arena *arena, struct str text, struct go_build_info *out)
{
	for (struct str line, kind; str_next_line(&text, &line);) {
		struct go_module module = { 0 };

		if (!str_next(&line, '\t', &kind) || !str_next(&line, '\t', &module.path))
			continue;
		if (!str_next(&line, '\t', &module.version) || str_is(module.version, "(devel)"))
			module.version = str_from("");
		if (str_is(kind, "mod") || str_is(kind, "dep"))
			vec_push(arena, &out->modules, module);
		if (!str_is(kind, "=>") || !out->modules.len)
			continue;
		struct go_module *replaced = &out->modules.items[out->modules.len - 1];

		replaced->version = module.version;
		if (module.version.len) /* otherwise the path is a folder's */
			replaced->path = module.path;
	}
}

static bool check_nothing_is_hidden(const struct program *program, struct error *err)
{
	const struct str start = { program->bytes.ptr, MIN(program->bytes.len, UPX_MARK_WITHIN) };

	if (program_section(program, ".gopclntab").len)
		return fail(err, FAULT_INPUT, "this Go program has no build information");
	if (str_contains(start, "UPX!"))
		return fail(err, FAULT_INPUT, "it is packed with UPX, which hides any modules");
	return true;
}

bool go_build_info_read(struct arena *arena, const struct program *program,
			struct go_build_info *out, struct error *err)
{
	struct str header = program_section(program, ".go.buildinfo"), modules;

	*out = (struct go_build_info){ 0 };
	if (!program->bytes.len)
		return true;
	if (!header.len && !program_section(program, ".text").len) /* its sections were stripped */
		header = program_search_data(program, str_from(MAGIC));
	if (!header.len)
		return check_nothing_is_hidden(program, err);
	if (!read_strings(program, header, &out->toolchain, &modules) || !out->toolchain.len ||
	    modules.len > MAX_MODULES_SIZE)
		return fail(err, FAULT_INPUT, "its Go build information is damaged");
	if (modules.len > 2 * (size_t)SENTINEL_SIZE)
		read_modules(arena,
			     (struct str){ modules.ptr + SENTINEL_SIZE,
					   modules.len - 2 * (size_t)SENTINEL_SIZE },
			     out);
	return true;
}
