#include "gate/channels/packs.h"

#include "base/memory/map.h"
#include "oci/image/view.h"

#include <pthread.h>

#define MEDIA_PACK "application/vnd.imgbuild.channel.pack.v1+json"
#define MAX_PACKS 32
#define MAX_TOTAL_SIZE (64 * MIB)
#define MAX_DOCUMENT_SIZE (64 * KIB)
#define UNPACKED SIZE_MAX

struct document {
	struct digest digest;
	const char *text;
	size_t pack;  /* its index, or UNPACKED */
	bool is_used; /* the history asked for it; others are dropped when packs merge */
};

struct packs {
	struct repository_view view;
	const char *tag;
	struct descriptors layers; /* those that could be read, oldest first */

	pthread_mutex_t mutex; /* for the rest, since records are read in parallel */
	struct arena *arena;
	struct map by_digest;
	VEC(struct document *) documents;
};

static struct document *add(struct packs *packs, const char *text, size_t pack)
{
	struct digest digest = digest_of(str_from(text));
	struct document *document = map_get_str(&packs->by_digest, digest_bytes(&digest));

	if (document)
		return document;
	document = arena_new(packs->arena, struct document);
	*document = (struct document){ .digest = digest, .text = text, .pack = pack };
	map_put_str(packs->arena, &packs->by_digest, digest_bytes(&document->digest), document);
	vec_push(packs->arena, &packs->documents, document);
	return document;
}

static const char *use(struct packs *packs, const struct digest *digest)
{
	pthread_mutex_lock(&packs->mutex);
	struct document *document = map_get_str(&packs->by_digest, digest_bytes(digest));

	if (document)
		document->is_used = true;
	pthread_mutex_unlock(&packs->mutex);
	return document ? document->text : NULL;
}

/* Only JSON is sure to come out of a JSON string as it went in. */
static void note(struct packs *packs, struct str text)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON json = NULL;

	if (!json_parse(text, &json, &ignored))
		return;
	pthread_mutex_lock(&packs->mutex);
	add(packs, str_dup(packs->arena, text), UNPACKED)->is_used = true;
	pthread_mutex_unlock(&packs->mutex);
}

static bool read_document(struct repository *self, const struct descriptor *what, struct sink sink,
			  struct error *err)
{
	struct packs *packs = (struct packs *)self;
	struct repository *source = packs->view.source;
	const char *packed = use(packs, &what->blob.digest);
	AUTO(arena) scratch = { 0 };
	struct str text;

	if (packed)
		return sink_write(sink, packed, strlen(packed), err);
	if (what->blob.size > MAX_DOCUMENT_SIZE)
		return source->ops->read(source, what, sink, err);
	if (!repository_read(&scratch, source, what, MAX_DOCUMENT_SIZE, &text, err))
		return false;
	note(packs, text);
	return sink_write(sink, text.ptr, text.len, err);
}

bool pack_parse(struct arena *arena, struct str text, struct strings *out, struct error *err)
{
	AUTO_JSON list = NULL;

	if (!json_parse(text, &list, err))
		return false;
	json_copy_strings(arena, list, out);
	return true;
}

static bool load_pack(struct packs *packs, const struct descriptor *layer, uint64_t *room,
		      struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings texts = { 0 };
	struct str text;

	if (!repository_read(&scratch, packs->view.source, layer, *room, &text, err))
		return false;
	*room -= text.len;
	if (!pack_parse(packs->arena, text, &texts, err))
		return false;
	vec_each (document, &texts)
		add(packs, *document, packs->layers.len);
	vec_push(packs->arena, &packs->layers, *layer);
	return true;
}

static bool load(struct packs *packs, struct error *err)
{
	struct repository *source = packs->view.source;
	struct descriptors layers = { 0 };
	uint64_t room = MAX_TOTAL_SIZE;
	struct descriptor found;
	AUTO_JSON manifest = NULL;

	if (!source->ops->resolve(packs->arena, source, packs->tag, &found, err) ||
	    !repository_read_json(source, &found, &manifest, err) ||
	    !descriptors_parse(packs->arena, manifest, "layers", &layers, err))
		return false;
	for (size_t i = 0; i < layers.len && i < MAX_PACKS; i++)
		if (!load_pack(packs, &layers.items[i], &room, err))
			return false;
	return true;
}

struct packs *packs_open(struct arena *arena, struct repository *source,
			 const struct digest *anchor)
{
	struct packs *packs = arena_new(arena, struct packs);
	AUTO(error) ignored = { 0 };

	*packs = (struct packs){
		.tag = arena_printf(arena, "sha256-%s.packs", digest_hex(anchor).text),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.arena = arena_new_child(arena),
	};
	repository_view_init(&packs->view, source, read_document);
	load(packs, &ignored);
	return packs;
}

struct repository *packs_view(struct packs *packs)
{
	return &packs->view.repository;
}

/* Of the documents in use that lie in the pack @first, a later one, or none. */
static struct strings texts_from(struct arena *arena, const struct packs *packs, size_t first,
				 uint64_t *size)
{
	struct strings texts = { 0 };

	*size = 0;
	vec_each (document, &packs->documents) {
		if (!(*document)->is_used || (*document)->pack < first)
			continue;
		strings_push(arena, &texts, (*document)->text);
		*size += strlen((*document)->text);
	}
	strings_sort_unique(&texts);
	return texts;
}

static bool write_json(struct repository *to, const struct store *store, const cJSON *document,
		       const char *media_type, struct descriptor *out, struct error *err)
{
	return descriptor_of_json(store, document, media_type, out, err) &&
	       to->ops->write(to, store, out, err);
}

bool packs_save(struct packs *packs, const struct store *store, struct error *err)
{
	struct repository *to = packs->view.source;
	AUTO(arena) scratch = { 0 };
	size_t kept = packs->layers.len;
	uint64_t size;
	struct strings texts = texts_from(&scratch, packs, kept, &size);

	if (!texts.len)
		return true;
	while (kept && (kept == MAX_PACKS || packs->layers.items[kept - 1].blob.size <= 2 * size))
		texts = texts_from(&scratch, packs, --kept, &size);
	AUTO_JSON pack = json_strings(&texts);
	AUTO_JSON nothing = cJSON_CreateObject();
	struct descriptor layer, config, root;

	if (!write_json(to, store, pack, MEDIA_PACK, &layer, err) ||
	    !write_json(to, store, nothing, MEDIA_EMPTY, &config, err))
		return false;
	cJSON *layers = cJSON_CreateArray();

	for (size_t i = 0; i < kept; i++)
		json_append(layers, descriptor_to_json(&packs->layers.items[i]));
	json_append(layers, descriptor_to_json(&layer));
	AUTO_JSON manifest = JSON_OBJECT(
		{ "schemaVersion", json_int(2) }, { "mediaType", json_string(MEDIA_MANIFEST) },
		{ "artifactType", json_string(MEDIA_PACK) },
		{ "config", descriptor_to_json(&config) }, { "layers", layers });

	return descriptor_of_json(store, manifest, MEDIA_MANIFEST, &root, err) &&
	       to->ops->tag(to, store, &root, packs->tag, err);
}
