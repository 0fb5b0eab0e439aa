/* A repository's refs. A forge also lists every pull request. */
#include "builder/inputs/step/indexes/formats.h"
#include "mirrors/git/protocol.h"

bool cut_git_refs(const struct index *index, struct buf *out)
{
	AUTO(error) ignored = { 0 };
	struct git_refs all;

	if (!git_refs_parse(index->arena, index->text, &all, &ignored))
		return false;
	struct git_refs kept = { .head = all.head };

	vec_each (ref, &all)
		if (streq(ref->name, "HEAD") || starts_with(ref->name, "refs/heads/") ||
		    starts_with(ref->name, "refs/tags/") ||
		    map_get(&index->taken->commits, ref->id))
			vec_push(index->arena, &kept, *ref);
	buf_put_str(out, git_refs_format(index->arena, &kept));
	return true;
}
