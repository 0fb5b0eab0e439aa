/*
 * The server's side of a git fetch. A forge sends another pack every day, so the step is given the
 * one that git_pack_fetch() makes of the commits that it asked for.
 */
#pragma once

#include "mirrors/git/protocol.h"
#include "mirrors/recorder/ledger.h"

struct git_service {
	const struct store *store;
	const struct fetcher *fetcher; /* NULL for a replay */
	struct ledger *ledger;
};

/* True for the answer of a server that speaks the smart protocol. */
bool git_service_lists_refs(const struct answer *answer);
/* Replies with the refs in such an answer, and with what this service can do. */
MUST_CHECK bool git_service_advertise(struct arena *arena, const struct store *store,
				      const struct answer *answer, struct server_reply *reply,
				      struct error *err);

/*
 * Fills in @answer, a POST whose variant is a ref or a commit, with the pack of that one commit.
 * Fails with FAULT_INPUT if the repository has no such ref.
 */
MUST_CHECK bool git_service_ask_for_ref(struct arena *arena, const struct fetcher *fetcher,
					struct answer *answer, struct error *err);

/* Replies to a POST, unless it is a replay and does not know that fetch. */
MUST_CHECK bool git_service_fetch(struct arena *arena, const struct git_service *service,
				  const struct server_request *request, const struct url *url,
				  bool *is_known, struct server_reply *reply, struct error *err);
