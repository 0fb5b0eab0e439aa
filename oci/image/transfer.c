#include "oci/image/transfer.h"

#include "base/memory/map.h"
#include "base/pool.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/image/layout.h"

#define TRANSFER_THREADS 6
#define MAX_DEPTH 8
#define MAX_DOCUMENTS 20000

/* A manifest or index, and how the destination must file it. */
struct document {
	struct descriptor descriptor;
	struct digest subject; /* or unset */
	const char *tag;       /* or NULL */
};

struct plan {
	const struct transfer *transfer;
	struct arena arena;
	struct map seen;
	struct descriptors blobs;
	struct map referrers;		/* by subject, if the source lists them all at once */
	VEC(struct document) documents; /* each after all that it names */
	_Atomic size_t done, copied;
	_Atomic uint64_t copied_size;
};

static void plan_release(struct plan *plan)
{
	arena_release(&plan->arena);
}

static bool is_new(struct plan *plan, const char *kind, const struct descriptor *what)
{
	return map_add(
		&plan->arena, &plan->seen,
		arena_printf(&plan->arena, "%s %s", kind, digest_hex(&what->blob.digest).text));
}

static bool read_document(struct plan *plan, const struct descriptor *what, cJSON **out,
			  struct error *err)
{
	const struct transfer *transfer = plan->transfer;
	AUTO(arena) scratch = { 0 };
	struct blob stored;
	struct str text;

	if (!descriptor_is_index(what) && !descriptor_is_manifest(what))
		return fail(err, FAULT_INPUT, "%s: cannot copy a manifest of the type %s",
			    transfer->from->name, what->media_type);
	return repository_read(&scratch, transfer->from, what, DOCUMENT_MAX_SIZE, &text, err) &&
	       json_parse(text, out, err) && store_put(transfer->store, text, &stored, err);
}

static bool plan_blobs(struct plan *plan, const cJSON *manifest, struct error *err)
{
	struct descriptors blobs = { 0 };
	struct descriptor config;

	if (!descriptor_parse(&plan->arena, json_get(manifest, "config"), &config, err) ||
	    !descriptors_parse(&plan->arena, manifest, "layers", &blobs, err))
		return false;
	vec_push(&plan->arena, &blobs, config);
	vec_each (blob, &blobs)
		if (is_new(plan, "blob", blob))
			vec_push(&plan->arena, &plan->blobs, *blob);
	return true;
}

static bool names_subject(const cJSON *manifest, const struct digest *subject)
{
	return streq(json_text(json_get(manifest, "subject"), "digest"), digest_name(subject).text);
}

static bool plan_document(struct plan *plan, const struct document *document, unsigned depth,
			  struct error *err)
{
	const struct descriptor *what = &document->descriptor;
	struct descriptors children = { 0 };
	AUTO_JSON json = NULL;

	if (!is_new(plan, document->tag ?: digest_hex(&document->subject).text, what))
		return true;
	if (depth > MAX_DEPTH || plan->documents.len == MAX_DOCUMENTS)
		return fail(err, FAULT_INPUT, "%s: the image has too many manifests",
			    plan->transfer->from->name);
	if (!read_document(plan, what, &json, err))
		return false;
	/* Anyone may list it in an index, but no destination would file it there. */
	if (digest_is_set(&document->subject) && !names_subject(json, &document->subject)) {
		report(plan->transfer->reporter, REPORT_WARNING,
		       "%s lists %s as a referrer of %.19s, which is not its subject; it is not "
		       "copied",
		       plan->transfer->from->name, digest_name(&what->blob.digest).text,
		       digest_name(&document->subject).text);
		return true;
	}
	if (!(descriptor_is_index(what)
		      ? descriptors_parse(&plan->arena, json, "manifests", &children, err)
		      : plan_blobs(plan, json, err)))
		return fail_within(err, "manifest %s", digest_name(&what->blob.digest).text);
	vec_each (child, &children)
		if (!plan_document(plan, &(struct document){ *child }, depth + 1, err))
			return false;
	vec_push(&plan->arena, &plan->documents, *document);
	return true;
}

/* cosign 2 keeps all its records of one kind under a tag, where two sets cannot both live. */
static bool plan_cosign_tag(struct plan *plan, const struct digest *subject, const char *suffix,
			    struct error *err)
{
	const struct transfer *transfer = plan->transfer;
	struct document document = { .tag = arena_printf(&plan->arena, "sha256-%s.%s",
							 digest_hex(subject).text, suffix) };
	const struct digest *ours = &document.descriptor.blob.digest;
	struct descriptor theirs;

	if (!repository_look_up(&plan->arena, transfer->from, document.tag, &document.descriptor,
				err))
		return false;
	if (!digest_is_set(ours))
		return true;
	if (!repository_look_up(&plan->arena, transfer->to, document.tag, &theirs, err))
		return false;
	if (!digest_is_set(&theirs.blob.digest) || digest_eq(ours, &theirs.blob.digest))
		return plan_document(plan, &document, 0, err);
	report(transfer->reporter, REPORT_WARNING, "%s has its own %s, which is left as it is",
	       transfer->to->name, document.tag);
	return true;
}

/* A layout reads every manifest to answer for one subject, so it is asked only once. */
static bool index_referrers(struct plan *plan, struct error *err)
{
	struct repository *from = plan->transfer->from;
	struct arena *arena = &plan->arena;
	struct referrers all = { 0 };

	if (!from->ops->all_referrers(arena, from, &all, err))
		return false;
	vec_each (referrer, &all) {
		const char *key = arena_strdup(arena, digest_hex(&referrer->subject).text);
		struct descriptors *siblings =
			map_get(&plan->referrers, key) ?: arena_new(arena, struct descriptors);

		vec_push(arena, siblings, referrer->manifest);
		map_put(arena, &plan->referrers, key, siblings);
	}
	return true;
}

static bool find_referrers(struct plan *plan, const struct digest *subject, struct descriptors *out,
			   struct error *err)
{
	struct repository *from = plan->transfer->from;

	if (!from->ops->all_referrers)
		return from->ops->referrers(&plan->arena, from, subject, out, err);
	const struct descriptors *found = map_get(&plan->referrers, digest_hex(subject).text);

	if (found)
		*out = *found;
	return true;
}

/* The list grows as it is walked, since evidence may have evidence: a signature on an SBOM. */
static bool plan_evidence(struct plan *plan, struct error *err)
{
	size_t image_count = plan->documents.len;

	if (plan->transfer->from->ops->all_referrers && !index_referrers(plan, err))
		return false;
	for (size_t i = 0; i < plan->documents.len; i++) {
		struct digest subject = plan->documents.items[i].descriptor.blob.digest;
		struct descriptors referrers = { 0 };

		if (!find_referrers(plan, &subject, &referrers, err))
			return false;
		vec_each (referrer, &referrers)
			if (!plan_document(plan, &(struct document){ *referrer, subject }, 0, err))
				return false;
		if (i < image_count && !(plan_cosign_tag(plan, &subject, "sig", err) &&
					 plan_cosign_tag(plan, &subject, "att", err)))
			return false;
	}
	return true;
}

static const struct repository *origin_of_blob(const struct transfer *transfer,
					       const struct digest *blob)
{
	const struct repository *origin = NULL;

	if (transfer->known_origins)
		origin = map_get(transfer->known_origins, digest_name(blob).text);
	if (!origin && transfer->find_origin)
		origin = transfer->find_origin(transfer->store, blob);
	return origin ?: transfer->from;
}

static bool copy_blob(void *context, size_t index, struct error *err)
{
	struct plan *plan = context;
	const struct transfer *transfer = plan->transfer;
	const struct descriptor *blob = &plan->blobs.items[index];
	struct repository *to = transfer->to;
	bool is_there;

	if (!to->ops->holds(to, origin_of_blob(transfer, &blob->blob.digest), blob, &is_there, err))
		return false;
	if (!is_there) {
		/* What leaves this machine is hashed afresh, and fetched again if damaged. */
		if (to->is_remote)
			store_check_blob(transfer->store, &blob->blob.digest);
		if (!store_fetch_deferred(transfer->store, &blob->blob.digest, err) ||
		    !repository_fetch(transfer->from, transfer->store, blob, err) ||
		    !to->ops->write(to, transfer->store, blob, err))
			return false;
		plan->copied++;
		plan->copied_size += blob->blob.size;
	}
	report(transfer->reporter, REPORT_PROGRESS, "%zu of %zu blobs, %s copied", ++plan->done,
	       plan->blobs.len, size_format(plan->copied_size).text);
	return true;
}

static bool write_document(const struct transfer *transfer, const struct document *document,
			   struct error *err)
{
	const struct descriptor *what = &document->descriptor;
	struct repository *to = transfer->to;

	return to->ops->write(to, transfer->store, what, err) &&
	       (!document->tag || to->ops->tag(to, transfer->store, what, document->tag, err));
}

/* The referrers of one subject go together, since each attachment rewrites an index. */
static bool copy_documents(struct plan *plan, struct error *err)
{
	const struct transfer *transfer = plan->transfer;
	const struct document *end = plan->documents.items + plan->documents.len;
	struct descriptors batch = { 0 };

	vec_each (document, &plan->documents) {
		const struct digest *subject = &document->subject;

		if (!digest_is_set(subject)) {
			if (!write_document(transfer, document, err))
				return false;
			continue;
		}
		vec_push(&plan->arena, &batch, document->descriptor);
		if (document + 1 < end && digest_eq(subject, &document[1].subject))
			continue;
		if (!repository_attach(transfer->to, transfer->store, &batch, subject, err))
			return false;
		batch.len = 0;
	}
	return true;
}

/* The largest go first, so that no thread is left alone with one at the end. */
static int compare_sizes(const void *left, const void *right)
{
	const struct descriptor *a = left, *b = right;

	return COMPARE(b->blob.size, a->blob.size);
}

bool transfer_image(const struct transfer *transfer, const struct descriptor *root, const char *tag,
		    struct transfer_totals *out, struct error *err)
{
	AUTO(phase) phase = phase_begin(transfer->reporter, "copying");
	AUTO(plan) plan = { transfer };

	if (!plan_document(&plan, &(struct document){ *root }, 0, err) ||
	    (!transfer->without_evidence && !plan_evidence(&plan, err)))
		return false;
	vec_sort(&plan.blobs, compare_sizes);
	if (!pool_run(TRANSFER_THREADS, plan.blobs.len, copy_blob, &plan, err))
		return false;
	*out = (struct transfer_totals){ plan.copied, plan.blobs.len - plan.copied,
					 plan.copied_size };
	vec_each (document, &plan.documents)
		out->records += document->tag || digest_is_set(&document->subject);
	if (!copy_documents(&plan, err))
		return false;
	return !tag || transfer->to->ops->tag(transfer->to, transfer->store, root, tag, err);
}

bool transfer_to_folder(const struct transfer *transfer, const struct descriptor *root,
			const char *tag, const char *folder, struct transfer_totals *out,
			struct error *err)
{
	struct transfer whole = *transfer, bare = { NULL, NULL, transfer->store, NULL, true };
	AUTO(arena) scratch = { 0 };
	struct transfer_totals again;

	if (!layout_create(&scratch, path_join(&scratch, folder, "evidence"), &whole.to, err) ||
	    !layout_create(&scratch, path_join(&scratch, folder, "image"), &bare.to, err))
		return false;
	bare.from = whole.to;
	return transfer_image(&whole, root, tag, out, err) &&
	       transfer_image(&bare, root, tag, &again, err);
}
