/* An image and its evidence, from documents in which "$N" stands for the digest and size of part N.
 */
#include "audit/settings.h"
#include "oci/image/image.h"
#include "provenance/evidence.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"
#include "tests/fuzz/harness.h"

/* The last part is the index that tags and referrers come from. */
struct documents {
	struct repository repository;
	struct parts parts;
	struct descriptors listed;
};

static bool resolve(struct arena *arena UNUSED, struct repository *self, const char *reference,
		    struct descriptor *out, struct error *err)
{
	if (!reference) {
		*out = ((struct documents *)self)->listed.items[0];
		return true;
	}
	fail(err, FAULT_INPUT, "no such tag");
	err->reason = REASON_NO_SUCH_IMAGE;
	return false;
}

static bool read_blob(struct repository *self, const struct descriptor *what, struct sink sink,
		      struct error *err)
{
	vec_each (part, &((struct documents *)self)->parts) {
		const struct digest digest = digest_of(part->content);

		if (digest_eq(&digest, &what->blob.digest))
			return sink_write(sink, part->content.ptr, part->content.len, err);
	}
	return fail(err, FAULT_REJECTED, "no such blob");
}

static bool referrers(struct arena *arena, struct repository *self,
		      const struct digest *subject UNUSED, struct descriptors *out,
		      struct error *err UNUSED)
{
	const struct descriptors *listed = &((struct documents *)self)->listed;

	vec_push(arena, out, listed->items[listed->len - 1]);
	return true;
}

static void link_parts(struct arena *arena, struct parts parts)
{
	vec_each (part, &parts) {
		AUTO(buf) linked = { 0 };
		struct str rest = part->content, before;
		uint64_t number;

		while (str_next(&rest, '$', &before)) {
			buf_put_str(&linked, before);
			if (!str_to_uint(str_take(&rest, DIGITS), 10, &number) ||
			    number >= (size_t)(part - parts.items))
				continue;
			const struct digest digest = digest_of(parts.items[number].content);

			buf_printf(&linked, "\"digest\":\"%s\",\"size\":%zu",
				   digest_name(&digest).text, parts.items[number].content.len);
		}
		part->content = buf_keep(arena, &linked);
	}
}

static void read_image(struct arena *arena, struct repository *repository, struct error *err)
{
	struct records records = { 0 };
	struct contract contract;
	struct image image;

	if (!accepted(image_read(arena, repository, NULL, &image, err), err))
		return;
	vec_each (manifest, &image.manifests) {
		settings_of_config(arena, manifest);
		if (accepted(contract_of_image(arena, &manifest->config, &contract, err), err))
			settings_of_contract(arena, &contract);
	}
	if (accepted(evidence_list(arena, repository, &image.root.blob.digest, &records, err), err))
		vec_each (record, &records)
			slsa_read(arena, record);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	static const struct repository_ops ops = { resolve, read_blob, referrers };
	struct documents documents = { { &ops, "input" }, parts_of(arena, input) };
	AUTO_JSON index = NULL;

	link_parts(arena, documents.parts);
	if (documents.parts.len &&
	    accepted(json_parse(documents.parts.items[documents.parts.len - 1].content, &index,
				err) &&
			     descriptors_parse(arena, index, "manifests", &documents.listed, err),
		     err) &&
	    documents.listed.len)
		read_image(arena, &documents.repository, err);
}
