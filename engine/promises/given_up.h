#pragma once

#include <string>

#include "engine/storage/folder_mark.h"

// A folder that was cleaned looks like one that was lost, and `stoker clean` leaves nothing on the storage.
// So this user's Stoker notes on this host which data it removed, in ~/.local/state/stoker/.
namespace stoker {

/// Comes before the removal. It never fails: without the note, `stoker verify` refuses the folder.
void note_given_up(const std::string& folder, const FolderMark& mark);

/// Whether the data of a run that began at `started` was given up since.
bool was_given_up(const std::string& folder, const FolderMark& mark, double started);

}  // namespace stoker
