#include "base/io/xattr.h"

static int compare_xattrs(const void *a, const void *b)
{
	return strcmp(((const struct xattr *)a)->name, ((const struct xattr *)b)->name);
}

void xattrs_sort(struct xattrs *xattrs)
{
	size_t kept = 0;

	vec_sort(xattrs, compare_xattrs);
	vec_each (xattr, xattrs)
		if (!kept || !streq(xattrs->items[kept - 1].name, xattr->name))
			xattrs->items[kept++] = *xattr;
	xattrs->len = kept;
}

struct xattrs xattrs_copy(struct arena *arena, const struct xattrs *xattrs)
{
	struct xattrs copy = { 0 };

	vec_each (xattr, xattrs)
		vec_push(arena, &copy,
			 { arena_strdup(arena, xattr->name),
			   { str_dup(arena, xattr->value), xattr->value.len } });
	return copy;
}

bool xattr_is_portable(const char *name)
{
	return streq(name, "security.capability") || starts_with(name, "system.posix_acl_") ||
	       starts_with(name, "user.");
}
