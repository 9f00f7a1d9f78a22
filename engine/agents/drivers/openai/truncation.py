"""Telling from a server's count of tokens that it cut the prompt. Ollama does so, and says nothing."""

import re

# Tokenizers first split text into about these pieces, and no token spans two. The range is East Asian scripts.
_PIECE = re.compile(r"[^\n\w]?(?:[A-Za-z']+|[\u3040-\ud7af]{1,3}|[^\W\d_A-Za-z]{1,8})|\d{1,3}|[^\s\w]+")
# A margin for those that do join pieces.
_TOKENS_PER_PIECE = 0.7
# No server's context is smaller by default, so a lower count for less text than this is only a poor count.
ALWAYS_FITS = 1024


def fewest_tokens(text: str) -> int:
    """Return a count that no tokenizer is likely to go below."""
    return int(sum(1 for _ in _PIECE.finditer(text)) * _TOKENS_PER_PIECE)


def is_a_context_size(count: int, configured: int | None) -> bool:
    """Whether a count is suspiciously round. A prompt that was cut a little has a plausible count, but a round one."""
    return count == configured or any(size % 512 == 0 or size % 1000 == 0 for size in (count, count + 1))


def advice(count: int, least: int) -> str:
    needed = max(8192, 1 << (2 * least).bit_length())
    return (
        f"the server cut the prompt to {count:,} tokens, so the model did not see all of it. Give the model a larger "
        f"context (for Ollama, start it with OLLAMA_CONTEXT_LENGTH={needed}, or set the model's num_ctx), and set the "
        'agent\'s "context_tokens" to the same size, so that relook splits what does not fit.'
    )
