import { GIB, KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const FILE_LIMITS = {
  /** A path, as the kernel limits it. */
  pathChars: 4096,
  /** How long a network or FUSE mount may take to answer before it counts as dead. */
  mountAnswerMs: 2 * SECOND_MS,
  /** How long the table of mounts is taken as unchanged. */
  mountTableMs: 250,
  /** How long one call may spend on reaching a line of a file or counting a folder's entries. */
  scanMs: 20 * SECOND_MS,
  /** How much of a gzip file is unpacked to reach a page. */
  gunzipBytes: 2 * GIB,
  /** Up to this size, a page of a file tells how many lines the file has. */
  countedFileBytes: MIB,
  /** Entries of a folder, or results of a search, that one call can ask for. */
  pageEntries: 1000,
  /** Those that are fetched with no `limit`: more of the shortest than a usual reply holds. */
  usualEntries: 200,
  /** Files for which the start of the next page is remembered. */
  bookmarks: 64,
  /** What is shown of binary data at a time. */
  binaryPreviewBytes: 256,
  /** A larger folder is listed in sorted runs of this many entries. */
  sortedEntries: 10_000,
  /** Entries of a local folder that `disk_usage` measures at a time in its own process. */
  sizeInlineEntries: 2000,
  /** On a slow disk, it pauses after this time instead. */
  sizeInlineMs: 8,
  /** After this much of a walk, it leaves the rest to worker processes. */
  sizeInlineWalkMs: 500,
  /** Worker processes that measure folders. */
  sizeWorkers: 4,
  /** How long those workers stay for the next call. */
  sizeWorkerIdleMs: 30 * SECOND_MS,
  /** Entries that a worker counts before it reports, and shares what is left. */
  sizeSliceEntries: 6000,
  /** On a slow disk, it reports after this time instead. */
  sizeSliceMs: 200,
  /** Folders nested deeper than this are reported as unread. */
  sizeNesting: 4096,
  /** Folders and hard-linked files that `disk_usage` keeps track of before it reports what it has. */
  sizeHeldEntries: 3_000_000,
  /** A search is stopped after this long, and gives what it has found. */
  searchMs: 45 * SECOND_MS,
  /** How long a search then spends on quoting matching lines. The remaining files are only named. */
  quotingMs: 10 * SECOND_MS,
  /** The entries nearest to the top of a search among which symbolic links to files are looked for. */
  linkSearchEntries: 5000,
  /** The memory that a search may allocate. */
  searchMemoryBytes: 512 * MIB,
  /** The pattern or the text of a search. */
  searchTextChars: 1000,
  /** The results of one search that can be paged through. */
  searchResults: 10_000,
  /** Files that a search by content counts. If more match, it says so, and still shows the first. */
  countedMatches: 200_000,
  /** Matching lines shown for each file when many files match. */
  matchesPerFile: 3,
  /** Matching lines shared among the files when few match. */
  matchesPerReply: 18,
  /** What is shown of a matching line. */
  matchLineBytes: 200,
  /** Wrong guesses at one protected file within the window, across processes. */
  wrongGuesses: 10,
  /** The window in which wrong guesses are counted. */
  guessWindowMs: MINUTE_MS,
  /** The largest protected file that can be verified. */
  verifiedFileBytes: 4 * MIB,
  /** Entries of a protected folder that are followed when moved or linked out of it. */
  protectedMembers: 1000,
  /** Entries of a secret folder that are recognised under another name. */
  secretMembers: 200,
  /** Entries of one folder that are compared with the wildcards in the table of secrets. */
  secretFolderEntries: 2000,
  /** How long the list of secret files is taken as unchanged, unless a file gains a link. */
  secretScanMs: 2 * SECOND_MS,
  /** How much of a PEM file is examined for a private key. */
  keyFileBytes: 64 * KIB,
  /** How many levels below `/` secrets are looked for, outside the places that are searched to any depth. */
  discoveryDepth: 4,
  /** How long calls wait for that search of a place or a new folder. It then goes on in the background. */
  discoveryWaitMs: SECOND_MS,
  /** How long a command waits for the search of the folders that it names. */
  discoveryNamedMs: 10 * SECOND_MS,
  /** How often new files are looked at between calls. */
  discoveryIdleMs: 2 * SECOND_MS,
  /** Folders and files for which a new process is spared that search, if they have not changed. */
  memoEntries: 100_000,
  /** The memo of them is not written to a disk with less than this free. */
  memoFreeBytes: 64 * MIB,
  /** Paths in a command that are examined before it runs. */
  namedPaths: 200,
  /** The nearest entries of each folder among them, which are opened whatever their names. */
  namedEntries: 1000,
  /** A folder of this size, some 30,000 entries, with a secret in it is closed to commands that name nothing there. */
  crowdedFolderBytes: MIB,
  /** Folders that the kernel watches for new secrets. */
  watchedFolders: 32_768,
  /** The first process takes at most one in this many of its account's inotify watches, and each further one half as many. */
  watchSharers: 8,
  /** Further folders, which are checked for changes in turn. */
  polledFolders: 250_000,
  /** Those that are checked in one turn. Those that a command names are all checked before it runs. */
  foldersPolledAtOnce: 2000,
  /** How long to search for a closed file's unknown names before refusing commands. */
  traceMs: 15 * SECOND_MS,
  /** How long to search for the earlier version of a protected file that was replaced while hostlamp was not running. */
  traceReplacedMs: 2 * SECOND_MS,
} as const;
