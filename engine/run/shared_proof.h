#pragma once

#include "engine/run/session.h"

namespace stoker {

/// Proves that ranks with the same folders see the same files there: the first of each group leaves a
/// token, and the rest read it back. Device numbers would not do, since FUSE and NFS make up their own.
/// A collective. It refuses on all ranks alike, naming those that cannot see it, and leaves nothing behind.
Task<void> prove_folders_are_shared(Session& session, const Plan& plan);

/// The same for an object store, which hosts may reach through endpoints of their own. It writes a token.
Task<void> prove_buckets_are_shared(Session& session, const Plan& plan);

}  // namespace stoker
