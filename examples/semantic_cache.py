"""A semantic cache in front of a language model, as a LangChain cache.

A question that was asked before, in any wording, gets the stored reply. It needs langchain-core.
"""

import hashlib
import json
from contextlib import suppress

from langchain_core.caches import BaseCache
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, Generation

import dedup

SOURCE = "cache"


class SemanticCache(BaseCache):
    def __init__(self, index: dedup.Index, threshold: float = dedup.config.THRESHOLD) -> None:
        self.index, self.threshold = index, threshold

    def lookup(self, prompt: str, llm_string: str) -> list[Generation] | None:
        question, scope, _ = split(prompt, llm_string)
        with suppress(dedup.InputError):  # an empty or very long question is simply not cached
            for match in self.index.query(question, 1, self.threshold, scope=scope):
                if match.duplicate and match.metadata["chat"]:
                    return [ChatGeneration(message=AIMessage(match.answer))]
                if match.duplicate:
                    return [Generation(text=match.answer or "")]
        return None

    def update(self, prompt: str, llm_string: str, return_val) -> None:
        question, scope, is_chat = split(prompt, llm_string)
        # A call of a tool has arguments, which another wording may not share.
        if len(return_val) != 1 or (is_chat and return_val[0].message.tool_calls):
            return
        record = {"id": digest(scope, question), "text": question, "scope": scope}
        record |= {"answer": return_val[0].text, "metadata": {"chat": is_chat}}
        with suppress(dedup.InputError):
            self.index.upsert([record], source=SOURCE)

    def clear(self, **kwargs) -> None:
        with suppress(dedup.DedupError):  # nothing was cached yet
            self.index.remove(source=SOURCE, paths=False)


def split(prompt: str, llm_string: str) -> tuple[str, str, bool]:
    """The question, its scope, and whether it is a chat.

    Only the last message is matched by meaning. The model, its settings and all earlier messages
    must be equal, so they make the scope.
    """
    try:
        *earlier, last = json.loads(prompt)  # a chat model's messages arrive as JSON
        message = last["kwargs"]
    except (ValueError, TypeError, KeyError):
        return prompt, digest(llm_string), False
    is_question = message.get("type") == "human" and isinstance(message["content"], str)
    return message["content"] if is_question else "", digest(llm_string, earlier), True


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


if __name__ == "__main__":
    # Name a file in place of ":memory:" to keep the cache, and use any real chat model.
    with dedup.Index(":memory:") as index:
        replies = ["在设置里修改密码。", "在订单页开发票。"]
        model = FakeListChatModel(responses=replies, cache=SemanticCache(index))
        for asked in ("怎么修改密码", "如何修改密码？", "怎么开发票"):
            print(asked, "→", model.invoke(asked).content)
