#include "gate/channels/anchor.h"

#define MEDIA_ANCHOR "application/vnd.imgbuild.channel.v1"
#define ANNOTATION_CHANNEL "imgbuild.channel"

#define EMPTY_JSON "{}"

static struct descriptor describe(const char *media_type, struct str text)
{
	return (struct descriptor){ .media_type = media_type,
				    .blob = { .digest = digest_of(text), .size = text.len } };
}

/* These bytes may never change: histories hang from them. */
struct anchor anchor_make(struct arena *arena, const char *channel)
{
	struct descriptor empty = describe(MEDIA_EMPTY, str_from(EMPTY_JSON)), root = { 0 };
	struct strings annotations = { 0 };

	if (channel) {
		root = anchor_make(arena, NULL).descriptor;
		strings_pushf(arena, &annotations, ANNOTATION_CHANNEL "=%s", channel);
	}
	AUTO_JSON manifest = JSON_OBJECT({ "schemaVersion", json_int(2) },
					 { "mediaType", json_string(MEDIA_MANIFEST) },
					 { "artifactType", json_string(MEDIA_ANCHOR) },
					 { "config", descriptor_to_json(&empty) },
					 { "layers", JSON_ARRAY(descriptor_to_json(&empty)) },
					 { "subject", channel ? descriptor_to_json(&root) : NULL },
					 { "annotations", pairs_to_json(&annotations) });
	struct anchor anchor = { .text = json_print(arena, manifest) };

	anchor.descriptor = describe(MEDIA_MANIFEST, anchor.text);
	anchor.descriptor.artifact_type = channel ? MEDIA_ANCHOR : NULL;
	anchor.descriptor.annotations = annotations;
	return anchor;
}

bool anchor_write(struct arena *arena, struct repository *to, const struct store *store,
		  const struct anchor *anchor, struct error *err)
{
	struct descriptor empty = { .media_type = MEDIA_EMPTY };
	struct anchor root = anchor_make(arena, NULL);
	struct descriptor listed = anchor->descriptor;
	struct blob stored;

	if (!store_put(store, str_from(EMPTY_JSON), &empty.blob, err) ||
	    !store_put(store, root.text, &stored, err) ||
	    !store_put(store, anchor->text, &stored, err))
		return false;
	if (!to->ops->write(to, store, &empty, err) ||
	    !to->ops->tag(to, store, &root.descriptor, ROOT_TAG, err))
		return false;
	return repository_attach(to, store, &(struct descriptors){ .items = &listed, .len = 1 },
				 &root.descriptor.blob.digest, err);
}

/* Not every registry, nor every tool that rewrites an index, lists a referrer's annotations. */
static bool read_name(struct arena *arena, struct repository *repository,
		      const struct descriptor *anchor, const char **out, struct error *err)
{
	AUTO_JSON manifest = NULL;

	*out = pairs_get(&anchor->annotations, ANNOTATION_CHANNEL);
	if (*out)
		return true;
	if (!repository_read_json(repository, anchor, &manifest, err))
		return false;
	*out = arena_strdup(arena,
			    json_text(json_get(manifest, "annotations"), ANNOTATION_CHANNEL));
	return true;
}

bool anchor_list_channels(struct arena *arena, struct repository *repository, struct strings *names,
			  struct error *err)
{
	struct anchor root = anchor_make(arena, NULL);
	struct descriptors anchors = { 0 };

	if (!repository->ops->referrers(arena, repository, &root.descriptor.blob.digest, &anchors,
					err))
		return false;
	vec_each (anchor, &anchors) {
		const char *name;

		if (!read_name(arena, repository, anchor, &name, err))
			return false;
		if (name)
			strings_push(arena, names, name);
	}
	return true;
}
