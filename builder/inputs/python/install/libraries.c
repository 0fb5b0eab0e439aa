#include "builder/inputs/python/install/libraries.h"

#include "base/text/path.h"
#include "oci/tree/elf.h"

static bool may_be_linked(const struct tree_entry *file)
{
	const char *name = path_name(file->path);

	return file->mode & 0111 || ends_with(name, ".so") || strstr(name, ".so.");
}

/* Debian's packages for the libraries that manylinux wheels may take for granted. */
static const char *usual_provider(const char *library)
{
	static const char *const providers[][2] = {
		{ "libGL.so.1", "libgl1" },
		{ "libICE.so.6", "libice6" },
		{ "libSM.so.6", "libsm6" },
		{ "libX11.so.6", "libx11-6" },
		{ "libXext.so.6", "libxext6" },
		{ "libXrender.so.1", "libxrender1" },
		{ "libatomic.so.1", "libatomic1" },
		{ "libexpat.so.1", "libexpat1" },
		{ "libgcc_s.so.1", "libgcc-s1" },
		{ "libglib-2.0.so.0", "libglib2.0-0" },
		{ "libgobject-2.0.so.0", "libglib2.0-0" },
		{ "libgthread-2.0.so.0", "libglib2.0-0" },
		{ "libstdc++.so.6", "libstdc++6" },
		{ "libxcb.so.1", "libxcb1" },
		{ "libz.so.1", "zlib1g" },
	};

	for (size_t i = 0; i < ARRAY_LEN(providers); i++)
		if (streq(providers[i][0], library))
			return providers[i][1];
	return NULL;
}

static const char *providers_text(struct arena *arena, const struct strings *libraries)
{
	struct strings packages = { 0 };

	vec_each (library, libraries)
		if (usual_provider(*library))
			strings_pushf(arena, &packages, "\"%s\"", usual_provider(*library));
		else
			strings_pushf(arena, &packages, "what provides %s", *library);
	strings_sort_unique(&packages);
	return strings_join(arena, &packages, ", ");
}

static bool check_wheel(struct arena *arena, const struct build_context *ctx,
			const struct map *present, const struct wheel *wheel, struct error *err)
{
	struct strings missing = { 0 };
	const char *example = NULL;

	vec_each (file, &wheel->files) {
		struct linkage linkage = { 0 };

		if (may_be_linked(*file) && !linkage_read(arena, ctx->store, *file, &linkage, err))
			return false;
		vec_each (library, &linkage.libraries) {
			if (map_get(present, path_name(*library)))
				continue;
			strings_push(arena, &missing, *library);
			example = example ?: (*file)->path;
		}
	}
	strings_sort_unique(&missing);
	if (missing.len)
		report(ctx->reporter, REPORT_WARNING,
		       "%s needs %s, which the image lacks, as in %s; add %s to [apt]",
		       wheel->pin->name, strings_join(arena, &missing, ", "), example,
		       providers_text(arena, &missing));
	return true;
}

/* Wheels load their libraries in many ways, so one of the right name counts wherever it lies. */
bool wheels_check_libraries(const struct image_state *state, const struct wheels *wheels,
			    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, state->tree);
	struct map present = { 0 };

	vec_each (entry, &entries)
		if (strstr(path_name((*entry)->path), ".so"))
			map_add(&scratch, &present, path_name((*entry)->path));
	vec_each (wheel, wheels)
		if (!check_wheel(&scratch, state->ctx, &present, wheel, err))
			return false;
	return true;
}
