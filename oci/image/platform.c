#include "oci/image/platform.h"

#include "base/text/str.h"

static const struct platform amd64 = { "linux/amd64", "amd64", "x86_64" };
static const struct platform arm64 = { "linux/arm64", "arm64", "aarch64" };

struct platforms platforms_all(struct arena *arena)
{
	struct platforms all = { 0 };

	platforms_add(arena, &all, &amd64);
	platforms_add(arena, &all, &arm64);
	return all;
}

bool platform_parse(const char *text, const struct platform **out, struct error *err)
{
	static const struct {
		const char *spelling;
		const struct platform *platform;
	} spellings[] = {
		{ "amd64", &amd64 },	{ "x86_64", &amd64 }, { "x86-64", &amd64 },
		{ "x64", &amd64 },	{ "arm64", &arm64 },  { "aarch64", &arm64 },
		{ "arm64/v8", &arm64 },
	};
	AUTO(arena) scratch = { 0 };
	struct str name = str_from(lowercase(&scratch, str_trim(str_from(text))));

	str_eat_prefix(&name, "linux/");
	for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
		if (str_is(name, spellings[i].spelling)) {
			*out = spellings[i].platform;
			return true;
		}
	}
	fail(err, FAULT_INPUT, "unknown platform \"%s\"", text);
	return fail_hint(err, "the platforms are %s and %s", amd64.name, arm64.name);
}

const struct platform *platform_of_host(void)
{
#if defined(__x86_64__)
	return &amd64;
#elif defined(__aarch64__)
	return &arm64;
#else
#error "imgbuild runs on amd64 and arm64"
#endif
}

static int compare_platforms(const void *a, const void *b)
{
	return strcmp((*(const struct platform *const *)a)->name,
		      (*(const struct platform *const *)b)->name);
}

void platforms_add(struct arena *arena, struct platforms *list, const struct platform *platform)
{
	if (!platforms_contain(list, platform))
		vec_push(arena, list, platform);
	vec_sort(list, compare_platforms);
}

bool platforms_contain(const struct platforms *list, const struct platform *platform)
{
	vec_each (item, list)
		if (*item == platform)
			return true;
	return false;
}

struct strings platforms_names(struct arena *arena, const struct platforms *list)
{
	struct strings names = { 0 };

	vec_each (platform, list)
		strings_push(arena, &names, (*platform)->name);
	return names;
}
