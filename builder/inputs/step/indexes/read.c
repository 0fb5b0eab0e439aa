#include "base/io/archive.h"
#include "base/io/file.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/inputs/step/indexes/formats.h"

bool index_read(const struct store *store, const struct blob *body, struct buf *out)
{
	AUTO(error) ignored = { 0 };
	AUTO_FD fd = -1;

	return !body->size || (store_open_blob(store, &body->digest, &fd, &ignored) &&
			       decompress((struct extent){ .fd = fd, .size = body->size },
					  MAX_INDEX_SIZE, buf_sink(out), &ignored));
}

const char *url_file_name(struct arena *arena, struct str url)
{
	const char *name = path_name(str_dup(arena, str_take_until(&url, "?#")));

	return percent_decode(arena, str_from(name)) ?: name;
}

bool same_release_series(const char *a, const char *b)
{
	size_t zeros = starts_with(a, "0.") ? strlen("0.") : 0;

	return strncmp(a, b, zeros + strcspn(a + zeros, ".") + 1) == 0;
}
