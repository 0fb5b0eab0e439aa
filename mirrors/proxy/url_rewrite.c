#include "mirrors/proxy/url_rewrite.h"

#include "mirrors/approval.h"

#define FILE_HOST "file.invalid"

/* Moves past a scheme that needs it, appending its rewrite. JSON may escape the slashes. */
static void rewrite_scheme(struct buf *out, struct str *text)
{
	if (str_eat_prefix(text, "https://") || str_eat_prefix(text, "https:\\/\\/"))
		buf_puts(out, "http://");
	else if (str_eat_prefix(text, "file:///") || str_eat_prefix(text, "file:\\/\\/\\/"))
		buf_puts(out, "http://" FILE_HOST "/");
}

const char *url_rewrite(struct arena *arena, const char *url)
{
	AUTO(buf) out = { 0 };
	struct str rest = str_from(url);

	rewrite_scheme(&out, &rest);
	buf_put_str(&out, rest);
	return buf_keep(arena, &out).ptr;
}

void url_rewrite_page(struct buf *out, struct str page)
{
	while (page.len) {
		char byte = *page.ptr;

		buf_putc(out, byte);
		page = str_skip(page, 1);
		if (byte == '"' || byte == '\'' || byte == '=')
			rewrite_scheme(out, &page);
	}
}

static enum approval approval_of_text(const struct mirror *mirror, const char *text)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct url url;

	return url_parse(&scratch, text, &url, &ignored) ? approval_of(mirror, &url)
							 : APPROVAL_NONE;
}

const char *url_rewrite_undo(struct arena *arena, const struct mirror *mirror, const char *seen)
{
	struct str rest = str_from(seen);

	if (!str_eat_prefix(&rest, "http://"))
		return seen;
	if (str_eat_prefix(&rest, FILE_HOST "/"))
		return arena_printf(arena, "file:///%s", rest.ptr);
	const char *secure = arena_printf(arena, "https://%s", rest.ptr);
	enum approval plain = approval_of_text(mirror, seen);
	enum approval twin = approval_of_text(mirror, secure);

	/* With neither approved, the refusal names the scheme that the mirror itself uses. */
	if (!plain && !twin)
		return streq(mirror->urls.items[0].scheme, "http") ? seen : secure;
	return plain > twin ? seen : secure;
}
