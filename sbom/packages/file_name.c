#include "sbom/packages/file_name.h"

#include "base/text/path.h"

struct str take_last_field(struct str *rest, char separator)
{
	const char *at = memrchr(rest->ptr, separator, rest->len);

	if (!at)
		return str_from("");
	struct str field = str_skip(*rest, at + 1 - rest->ptr);

	rest->len = at - rest->ptr;
	return field;
}

bool file_stem(const char *path, const char *suffix, struct str *stem)
{
	*stem = str_from(path_name(path));
	return str_eat_suffix(stem, suffix);
}

bool split_name_version_release(struct str text, struct str *name, struct str *version)
{
	*name = text;
	struct str release = take_last_field(name, '-'), upstream = take_last_field(name, '-');

	if (!name->len || !upstream.len || !release.len)
		return false;
	*version = str_skip(text, name->len + 1);
	return true;
}
