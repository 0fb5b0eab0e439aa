#include "builder/inputs/python/distribution.h"

#include "base/memory/map.h"
#include "builder/inputs/python/requirement.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

#include <stdlib.h>
#include <sys/param.h>

/* Lower ranks are better. A wheel's is made of its platform's and its interpreter's. */
#define RANK_STEP 1000UL
#define RANK_PURE (RANK_STEP * RANK_STEP)
#define RANK_SDIST (2 * RANK_PURE)
#define RANK_UNFIT (3 * RANK_PURE)

#define MUSL_MINOR 2

static bool parse_wheel(struct arena *arena, const char *project, struct str stem,
			struct distribution *out)
{
	struct strings parts = { 0 };

	for (struct str part; str_next(&stem, '-', &part);)
		strings_push(arena, &parts, str_dup(arena, part));
	if (parts.len != 5 && parts.len != 6)
		return false;
	out->version = parts.items[1];
	out->build = parts.len == 6 ? parts.items[2] : "";
	out->pythons = parts.items[parts.len - 3];
	out->abis = parts.items[parts.len - 2];
	out->platforms = parts.items[parts.len - 1];
	return streq(python_name(arena, str_from(parts.items[0])), project);
}

/* In older names both halves may hold dashes, so only the project's name tells them apart. */
static bool parse_sdist(struct arena *arena, const char *project, struct str stem,
			struct distribution *out)
{
	for (size_t i = 0; i < stem.len && !out->version; i++)
		if (stem.ptr[i] == '-' &&
		    streq(python_name(arena, (struct str){ stem.ptr, i }), project))
			out->version = str_dup(arena, str_skip(stem, i + 1));
	return out->version != NULL;
}

bool distribution_parse(struct arena *arena, const char *project, const char *filename,
			struct distribution *out)
{
	struct str stem = str_from(filename);

	*out = (struct distribution){ arena_strdup(arena, filename) };
	if (stem.len > NAME_MAX || !consists_of(filename, PYTHON_NAME_BYTES "+!"))
		return false;
	if (str_eat_suffix(&stem, ".whl"))
		return parse_wheel(arena, project, stem, out) && pep440_is_valid(out->version);
	return (str_eat_suffix(&stem, ".tar.gz") || str_eat_suffix(&stem, ".zip") ||
		str_eat_suffix(&stem, ".tar.bz2") || str_eat_suffix(&stem, ".tar.xz")) &&
	       parse_sdist(arena, project, stem, out) && pep440_is_valid(out->version);
}

/* How far the number in @tag, which starts with @prefix, lies below @ours. */
static uint64_t age(struct str tag, const char *prefix, unsigned ours)
{
	uint64_t theirs;

	return str_eat_prefix(&tag, prefix) && str_to_uint(tag, 10, &theirs) && theirs <= ours
		       ? ours - theirs
		       : RANK_UNFIT;
}

static uint64_t rank_platform(struct str tag, const struct python_target *target)
{
	static const char *const aliases[][2] = { { "manylinux1", "manylinux_2_5" },
						  { "manylinux2010", "manylinux_2_12" },
						  { "manylinux2014", "manylinux_2_17" } };

	if (str_is(tag, "any"))
		return RANK_PURE;
	if (!str_eat_suffix(&tag, target->platform->machine) || !str_eat_suffix(&tag, "_"))
		return RANK_UNFIT;
	if (str_is(tag, "linux"))
		return RANK_STEP - 1;
	for (size_t i = 0; i < ARRAY_LEN(aliases); i++)
		if (str_is(tag, aliases[i][0]))
			tag = str_from(aliases[i][1]);
	return target->has_musl ? age(tag, "musllinux_1_", MUSL_MINOR)
				: age(tag, "manylinux_2_", target->glibc_minor);
}

/* Until 3.8 it had an "m", for pymalloc. */
static bool is_own_abi(struct str abi, struct str python, unsigned minor)
{
	return (minor >= 8 || str_eat_suffix(&abi, "m")) && str_eq(abi, python);
}

/* Our own ABI, the stable one, none; the stable one of older versions; then any Python 3. */
static uint64_t rank_interpreter(struct str python, struct str abi, unsigned minor)
{
	uint64_t cpython = age(python, "cp3", minor), generic = age(python, "py3", minor);

	if (str_is(abi, "abi3"))
		return cpython ? 2 + cpython : 1;
	if (!str_is(abi, "none"))
		return !cpython && is_own_abi(abi, python, minor) ? 0 : RANK_UNFIT;
	if (!cpython)
		return 2;
	return RANK_STEP / 2 + (str_is(python, "py3") ? 1 : 2 * generic);
}

static uint64_t rank(const struct distribution *file, const struct python_target *target)
{
	uint64_t platform = RANK_UNFIT, interpreter = RANK_UNFIT;

	if (!file->platforms)
		return RANK_SDIST;
	for (struct str rest = str_from(file->platforms), tag; str_next(&rest, '.', &tag);)
		platform = MIN(platform, rank_platform(tag, target));
	for (struct str rest = str_from(file->pythons), python; str_next(&rest, '.', &python);)
		for (struct str abis = str_from(file->abis), abi; str_next(&abis, '.', &abi);)
			interpreter =
				MIN(interpreter, rank_interpreter(python, abi, target->minor));
	return MIN(RANK_UNFIT, interpreter * RANK_STEP + platform);
}

bool distribution_fits(const struct distribution *distribution, const struct python_target *target)
{
	return rank(distribution, target) < RANK_UNFIT;
}

/* A total order, so that the choice never depends on how an index lists its files. */
static int compare_files(const struct distribution *a, const struct distribution *b,
			 const struct python_target *target)
{
	if (a->is_yanked != b->is_yanked)
		return COMPARE(a->is_yanked, b->is_yanked);
	if (rank(a, target) != rank(b, target))
		return COMPARE(rank(a, target), rank(b, target));
	return strverscmp(b->build ?: "", a->build ?: "") ?: strcmp(a->filename, b->filename);
}

static bool is_of_version(const struct distribution *file, const char *version)
{
	return streq(file->version, version) || !pep440_compare(file->version, version);
}

struct distributions distributions_shortlist(struct arena *arena, const struct distributions *files,
					     const struct python_target *target)
{
	struct distributions shortlist = { 0 };
	struct map best = { 0 };

	vec_each (file, files) {
		const struct distribution *other = map_get(&best, file->version);

		if (distribution_fits(file, target) &&
		    (!other || compare_files(file, other, target) < 0))
			map_put(arena, &best, file->version, file);
	}
	vec_each (file, files)
		if (map_get(&best, file->version) == file)
			vec_push(arena, &shortlist, *file);
	return shortlist;
}

const struct distribution *distributions_best(const struct distributions *files,
					      const char *version,
					      const struct python_target *target)
{
	const struct distribution *best = NULL;

	vec_each (file, files)
		if (is_of_version(file, version) && distribution_fits(file, target) &&
		    (!best || compare_files(file, best, target) < 0))
			best = file;
	return best;
}

bool python_pin_is_wheel(const struct pin *pin)
{
	return ends_with(pin->path, ".whl");
}
