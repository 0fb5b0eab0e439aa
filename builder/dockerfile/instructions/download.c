#include "builder/dockerfile/instructions/download.h"

#include "base/text/encoding.h"
#include "base/text/path.h"
#include "builder/inputs/step/step.h"
#include "mirrors/http/url.h"

bool checksum_parse(const char *text, struct digest *out, struct error *err)
{
	return digest_parse_name(str_from(text), out) ||
	       fail(err, FAULT_INPUT, "--checksum must be \"sha256:\" and 64 hexadecimal digits");
}

static const char *name_of(struct arena *arena, const struct url *url)
{
	const char *path = percent_decode(arena, str_from(url->path)) ?: url->path;
	const char *name = path_name(path_resolve(arena, "/", path));

	return *name ? name : "__unnamed__"; /* as in Docker */
}

bool download_copy(const struct evaluation *now, struct copy copy, const char *url,
		   struct error *err)
{
	struct tree_entry file = { .mode = S_IFREG | 0600 };
	const char *checksum;
	struct digest expected;
	struct url parsed;

	if (!evaluate_flag(now, "checksum", &checksum, err) ||
	    (checksum && !checksum_parse(checksum, &expected, err)))
		return false;
	if (!url_parse(now->arena, url, &parsed, err) ||
	    !step_download(now->state, url, &file.content, err))
		return false;
	if (checksum && !digest_expect(&expected, &file.content.digest, err)) {
		fail_within(err, "--checksum: %s", parsed.shown);
		return fail_hint(err,
				 "ask its publisher which is right before you change the checksum");
	}
	file.source = file.content.digest;
	copy.unpacks = instruction_switch(now->instruction, "unpack", false);
	return copy_one_file(&copy, &file, name_of(now->arena, &parsed), err);
}
