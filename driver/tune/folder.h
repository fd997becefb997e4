// The folder of --prepare. A list of checksums tells tune's own files in it from the user's, which it never replaces.
#pragma once

#include <filesystem>

namespace tile2cu::driver {

/// Refuses a folder in which a search could not be put without harm.
void check_prepared_folder(const std::filesystem::path& folder);

/// Puts the search that lies in `from` in the place of the folder's earlier one.
void fill_prepared_folder(const std::filesystem::path& folder, const std::filesystem::path& from);

}  // namespace tile2cu::driver
