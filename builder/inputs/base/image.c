/*
 * A base image from a registry.
 *
 * Each blob has a pin: the root that the tag named, this platform's manifest, its config and its
 * layers. The root's digest decides all the rest, which are there so that a vendor folder, the
 * provenance and --offline need know nothing of images.
 */
#include "oci/image/image.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "builder/inputs/base/base.h"
#include "builder/inputs/base/signer.h"
#include "builder/installed.h"
#include "builder/prefetch.h"
#include "mirrors/lookup.h"
#include "oci/tree/content.h"
#include "sbom/metadata/dpkg_database.h"
#include "sbom/purl.h"

#include <time.h>

static bool request(struct arena *arena, const void *config, const struct promises *promises UNUSED,
		    struct strings *lines, struct error *err)
{
	const struct base_reference *base = config;

	if (base->mirror)
		strings_pushf(arena, lines, "mirror %s", base->mirror);
	strings_pushf(arena, lines, "image %s", base->image);
	return !base->signer || base_signer_describe(arena, base->signer, lines, err);
}

/* The base's repository, of which only reading by digest is asked. */
struct source {
	struct repository repository;
	const struct build_context *ctx;
	const struct pins *pins;	 /* when building, all that can be read */
	struct mirrored_repository from; /* when locking */
};

static bool refuse_lock(const char *image, const char *name, struct error *err)
{
	fail(err, FAULT_REJECTED, "the lock's pin \"%s\" does not belong to %s", name, image);
	return fail_hint(err, "restore the lock, or run `imgbuild lock RECIPE --update`");
}

static bool read_from_mirror(struct repository *self, const struct descriptor *what,
			     struct sink sink, struct error *err)
{
	const struct source *source = (struct source *)self;

	return registry_mirror_fetch(&source->from, what, err) &&
	       store_stream(source->ctx->store, &what->blob, sink, err);
}

static bool read_from_pins(struct repository *self, const struct descriptor *what, struct sink sink,
			   struct error *err)
{
	const struct source *source = (struct source *)self;

	vec_each (pin, source->pins)
		if (digest_eq(&pin->file.digest, &what->blob.digest))
			return artifact_get(source->ctx, pin, err) &&
			       store_stream(source->ctx->store, &what->blob, sink, err);
	fail(err, FAULT_REJECTED, "the lock has no pin for %s, a part of %s",
	     digest_name(&what->blob.digest).text, self->name);
	return fail_hint(err, "restore the lock, or run `imgbuild lock RECIPE --update`");
}

static bool open_mirror(const struct base_reference *base, const struct resolution *resolution,
			struct source *out, struct error *err)
{
	static const struct repository_ops ops = { .read = read_from_mirror };
	struct mirror_match match = { .path = base->reference.path };

	if (!base->mirror && !mirrors_match_image(resolution->arena, resolution->fetcher->mirrors,
						  &base->reference, &match, err))
		return false;
	*out = (struct source){ .repository = { .ops = &ops, .name = base->image },
				.ctx = resolution->ctx,
				.from = { .fetcher = resolution->fetcher,
					  .mirror = base->mirror ?: match.mirror->name,
					  .path = match.path } };
	return true;
}

static bool fail_in_base(const struct base_reference *base, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (streq(err->reason, REASON_NO_SUCH_IMAGE) && !err->hint)
		error_set_hint(err, "check the name and tag of \"%s\"", base->image);
	if (base->similar_stages)
		error_set_hint(err, "did you mean the stage %s?%s%s", base->similar_stages,
			       err->hint ? " If not, " : "",
			       arena_strdup(&scratch, err->hint ?: ""));
	return fail_within(err, "%s", base->place ?: "[base]");
}

static struct source open_pins(const struct base_reference *base, const struct build_context *ctx,
			       const struct pins *pins)
{
	static const struct repository_ops ops = { .read = read_from_pins };

	return (struct source){ .repository = { .ops = &ops, .name = base->image },
				.ctx = ctx,
				.pins = pins };
}

static struct descriptor descriptor_of_pin(const struct pin *pin)
{
	return (struct descriptor){ pin_get(pin, "media_type") ?: "", pin->file };
}

/* @part is NULL for the root, whose version also shows the tag. */
static struct pin make_pin(struct arena *arena, const struct base_reference *base, const char *part,
			   const struct descriptor *what)
{
	const char *path = base->reference.path, *tag = part ? NULL : base->reference.tag;
	bool is_document = descriptor_is_index(what) || descriptor_is_manifest(what);
	struct pin pin = {
		.name = part ? arena_printf(arena, "%s#%s", path, part) : path,
		.version = arena_printf(arena, "%s%s%.*s", tag ?: "", tag ? "@" : "",
					SHORT_DIGEST_LEN, digest_hex(&what->blob.digest).text),
		.mirror = base->mirror ?: base->reference.host,
		.path = arena_printf(arena, "%s/%s/%s", path, is_document ? "manifests" : "blobs",
				     digest_name(&what->blob.digest).text),
		.file = what->blob,
	};

	pin_set(arena, &pin, "media_type", is_document ? what->media_type : NULL);
	pin_set(arena, &pin, "registry", base->reference.host);
	return pin;
}

static struct pins make_pins(struct arena *arena, const struct base_reference *base,
			     const struct descriptor *root, const struct manifest *manifest)
{
	struct pins pins = { 0 };

	vec_push(arena, &pins, make_pin(arena, base, NULL, root));
	if (descriptor_is_index(root))
		vec_push(arena, &pins, make_pin(arena, base, "manifest", &manifest->descriptor));
	vec_push(arena, &pins, make_pin(arena, base, "config", &manifest->config_blob));
	for (size_t i = 0; i < manifest->layers.len; i++)
		vec_push(arena, &pins,
			 make_pin(arena, base, arena_printf(arena, "layer-%zu", i + 1),
				  &manifest->layers.items[i]));
	return pins;
}

static bool is_same_pin(const struct pin *a, const struct pin *b)
{
	return a && streq(a->version, b->version) &&
	       streq(pin_get(a, "registry"), pin_get(b, "registry")) && streq(a->path, b->path) &&
	       digest_eq(&a->file.digest, &b->file.digest) && a->file.size == b->file.size;
}

/* The pin of the root among @pins, if it answers what the recipe asks for; or NULL. */
static const struct pin *find_root(struct arena *arena, const struct base_reference *base,
				   const struct pins *pins)
{
	const struct pin *pin = pins_find(pins, base->reference.path);
	const struct digest *named = &base->reference.digest;

	if (!pin || (digest_is_set(named) && !digest_eq(named, &pin->file.digest)))
		return NULL;
	struct descriptor root = descriptor_of_pin(pin);
	struct pin wanted = make_pin(arena, base, NULL, &root);

	return is_same_pin(pin, &wanted) ? pin : NULL;
}

/* The root that is pinned already, or NULL. Every platform must come from the same one. */
static const struct pin *kept_root(const struct base_reference *base,
				   const struct resolution *resolution)
{
	struct pins new = lock_select(resolution->arena, resolution->lock, BASE_ECOSYSTEM, NULL);
	struct pins old =
		lock_select(resolution->arena, resolution->old_lock, BASE_ECOSYSTEM, NULL);

	vec_each (pin, &old)
		if (resolution_may_move(resolution, pin->name))
			return find_root(resolution->arena, base, &new);
	return find_root(resolution->arena, base, &new) ?: find_root(resolution->arena, base, &old);
}

/* Reproducible bases often claim 1970, and package scripts ignore a date that is still to come. */
static int64_t usable_date(const char *created)
{
	int64_t date;

	if (!created || !time_parse(created, &date))
		return 0;
	return date > TREE_MTIME && date <= time(NULL) ? date : 0;
}

/* The recipe and the mirror may each name a signer, and then both are required. */
static bool check_signers(const struct base_reference *base, const struct source *source,
			  const struct digest *root, const struct manifest *manifest,
			  struct error *err)
{
	const struct signed_base image = { .from = &source->from,
					   .image = base->image,
					   .root = *root,
					   .manifest = manifest->descriptor.blob.digest };
	struct reporter *reporter = source->ctx->reporter;
	const struct mirror *mirror;

	if (base->signer && !base_signer_require(base->signer, &image, reporter, err))
		return false;
	/* A pinned base may come from a vendor folder, with no mirror of that name at all. */
	AUTO(error) no_mirror = { 0 };

	if (!mirrors_find(source->from.fetcher->mirrors, source->from.mirror, &mirror, &no_mirror))
		return true;
	return !mirror->signer || base_signer_require(mirror->signer, &image, reporter, err);
}

static bool resolve(const void *config, struct resolution *resolution, struct error *err)
{
	const struct base_reference *base = config;
	struct arena *arena = resolution->arena;
	struct source source;
	const struct pin *kept = kept_root(base, resolution);
	struct manifest manifest;
	struct descriptor root;

	if (!open_mirror(base, resolution, &source, err))
		return fail_in_base(base, err);
	if (kept)
		root = descriptor_of_pin(kept);
	else if (!registry_mirror_resolve(arena, &source.from,
					  reference_target(arena, &base->reference), &root, err))
		return fail_in_base(base, err);
	if (!image_read_platform(arena, &source.repository, &root, resolution->platform, &manifest,
				 err))
		return fail_in_base(base, err);
	if (!check_signers(base, &source, &root.blob.digest, &manifest, err))
		return fail_in_base(base, err);
	resolution->pins = make_pins(arena, base, &root, &manifest);
	if (resolution->plan->dockerfile)
		resolution->release_date = usable_date(manifest.created);
	return true;
}

/* Reads the locked image. An edited lock must not claim other blobs than those that are used. */
static bool read_locked(struct arena *arena, const struct base_reference *base,
			struct source *source, const struct pins *pins,
			const struct platform *platform, struct manifest *out, struct error *err)
{
	const struct pin *root_pin = find_root(arena, base, pins);

	if (!root_pin)
		return refuse_lock(base->image, base->reference.path, err);
	struct descriptor root = descriptor_of_pin(root_pin);

	if (!artifact_get(source->ctx, root_pin, err) ||
	    !image_read_platform(arena, &source->repository, &root, platform, out, err))
		return false;
	struct pins wanted = make_pins(arena, base, &root, out);

	vec_each (pin, &wanted)
		if (!is_same_pin(pins_find(pins, pin->name), pin))
			return refuse_lock(base->image, pin->name, err);
	vec_each (pin, pins)
		if (!is_same_pin(pins_find(&wanted, pin->name), pin))
			return refuse_lock(base->image, pin->name, err);
	return true;
}

static bool verify(const void *config, struct resolution *resolution, struct strings *problems,
		   struct error *err)
{
	const struct base_reference *base = config;
	struct arena *arena = resolution->arena;
	struct source source;
	struct descriptor current;
	struct manifest manifest;

	if (!open_mirror(base, resolution, &source, err))
		return fail_in_base(base, err);
	if (!registry_mirror_resolve(arena, &source.from, reference_target(arena, &base->reference),
				     &current, err) ||
	    !read_locked(arena, base, &source, &resolution->old, resolution->platform, &manifest,
			 err)) {
		if (err->fault != FAULT_REJECTED && !streq(err->reason, REASON_NO_SUCH_IMAGE))
			return false;
		strings_push(arena, problems, arena_strdup(arena, err->message));
		error_release(err);
		return true;
	}
	const struct digest *locked =
		&pins_find(&resolution->old, base->reference.path)->file.digest;

	if (!digest_eq(locked, &current.blob.digest))
		strings_pushf(arena, problems, "%s is superseded: it names %s, not %s", base->image,
			      digest_name(&current.blob.digest).text, digest_name(locked).text);
	if (check_signers(base, &source, locked, &manifest, err))
		return true;
	if (err->fault != FAULT_REJECTED)
		return fail_in_base(base, err);
	strings_push(arena, problems, arena_strdup(arena, err->message));
	error_release(err);
	return true;
}

/* A FROM line names no mirror, so each machine may have its own for that registry. */
bool base_find_mirror(struct arena *arena, const struct fetcher *fetcher, const struct pin *pin,
		      struct mirrored_repository *out, struct error *err)
{
	struct mirror_match match;
	struct reference image;

	if (!reference_parse_path(arena, path_parent(arena, path_parent(arena, pin->path)), &image,
				  err))
		return false;
	image.host = pin_get(pin, "registry");
	match.path = image.path;
	if (image.host ? !mirrors_match_pinned_image(arena, fetcher->mirrors, &image, &match, err)
		       : !mirrors_find_pinned(fetcher->mirrors, pin->mirror, &match.mirror, err))
		return false;
	*out = (struct mirrored_repository){ .fetcher = fetcher,
					     .mirror = match.mirror->name,
					     .path = match.path };
	return true;
}

bool base_fetch_blob(const struct fetcher *fetcher, const struct pin *pin, struct error *err)
{
	const struct descriptor what = descriptor_of_pin(pin);
	struct mirrored_repository from;
	AUTO(arena) scratch = { 0 };

	return base_find_mirror(&scratch, fetcher, pin, &from, err) &&
	       registry_mirror_fetch(&from, &what, err);
}

/* No sandbox could be given one such as com.apple.provenance, or an SELinux label. */
static bool drop_foreign_xattrs(struct tree *tree, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree);

	vec_each (item, &entries) {
		struct tree_entry entry = *tree_find(tree, (*item)->path);

		entry.xattrs = (struct xattrs){ 0 };
		vec_each (xattr, &(*item)->xattrs)
			if (xattr_is_portable(xattr->name))
				vec_push(&scratch, &entry.xattrs, *xattr);
		if (entry.xattrs.len < (*item)->xattrs.len && !tree_add(tree, &entry, err))
			return false;
	}
	return true;
}

struct unpacking {
	struct source *source;
	const struct manifest *manifest;
	const struct origin *origin;
};

static bool unpack_layers(void *context, struct image_state *draft, struct error *err)
{
	const struct unpacking *job = context;
	const struct build_context *ctx = draft->ctx;

	if (!prefetch_all(ctx, job->source->pins, err) ||
	    !image_read_tree(draft->arena, &job->source->repository, job->manifest, ctx->store,
			     ctx->jobs, job->origin, &draft->tree, err))
		return false;
	return drop_foreign_xattrs(draft->tree, err) &&
	       dpkg_attribute_files(draft->tree, ctx->store, err);
}

static bool read_files(struct image_state *state, struct unpacking job, struct error *err)
{
	AUTO(hasher) key = { 0 };

	hasher_add_text(&key, "base image 3");
	hasher_add_text(&key, job.origin->text);
	hasher_add_digest(&key, &job.manifest->descriptor.blob.digest);
	return image_state_edit_cached(state, "base", &key, unpack_layers, &job, err);
}

static void inherit_config(struct image_state *state, const struct base_reference *base,
			   const struct manifest *manifest)
{
	struct image_config *config = &state->config;

	*config = image_config_copy(state->arena, &manifest->config);
	if (state->format->inherits_healthcheck || (!config->healthcheck && !config->shell.len))
		return;
	report(state->ctx->reporter, REPORT_WARNING,
	       "a lock of format 1 drops the Healthcheck and Shell of %s; `imgbuild lock %s "
	       "--upgrade` keeps them",
	       base->image, state->plan->path);
	config->healthcheck = NULL;
	config->shell.len = 0;
}

/* The base is the inventory's first component, and all the others came with it. */
static void link_packages(struct image_state *state)
{
	struct component *base = state->inventory.components.items;

	for (size_t i = 1; i < state->inventory.components.len; i++)
		strings_push(state->arena, &base->depends_on, base[i].purl);
}

static bool apply(const void *config, struct image_state *state, struct error *err)
{
	const struct base_reference *base = config;
	const struct origin *origin = origin_of(ORIGIN_BASE, base->reference.path);
	const struct pins pins = image_state_pins(state, BASE_ECOSYSTEM);
	struct manifest *manifest = arena_new(state->arena, struct manifest);
	struct source source = open_pins(base, state->ctx, &pins);

	if (!read_locked(state->arena, base, &source, &pins, state->platform, manifest, err) ||
	    !read_files(
		    state,
		    (struct unpacking){ .source = &source, .manifest = manifest, .origin = origin },
		    err))
		return fail_in_base(base, err);
	inherit_config(state, base, manifest);
	state->base = (struct base_image){ .manifest = manifest,
					   .tree = tree_clone(state->arena, state->tree),
					   .origin = origin,
					   .pins = pins };
	base_describe(state, base->image, base->reference.tag,
		      &pins_find(&pins, base->reference.path)->file);
	if (!installed_update(state, err))
		return fail_in_base(base, err);
	link_packages(state);
	return true;
}

static void list_mirrors(struct arena *arena, const void *config, struct strings *names)
{
	const struct base_reference *base = config;

	if (base->mirror && !digest_is_set(&base->reference.digest))
		strings_push(arena, names, base->mirror);
}

const struct operation_type base_image_operation = {
	.name = "base",
	.is_base = true,
	.apply = apply,
	.ecosystem = BASE_ECOSYSTEM,
	.list_mirrors = list_mirrors,
	.request = request,
	.resolve = resolve,
	.verify = verify,
};
