/* Go's modules, and its standard library under the name "stdlib". */
#include "base/memory/buf.h"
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

const struct package_type golang_type = {
	.name = "golang",
	.normalize_name = name_in_lower_case, /* as many tools write it in a purl */
	.compare_versions = semver_compare,
	.osv_name = "Go",
	.recognize = recognize,
};
