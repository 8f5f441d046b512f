"""Teaching from the page: a real, short fine-tuning in a child process."""

import time
from functools import partial
from pathlib import Path

import dedup
from dedup.faq import teaching

THINGS = "密码 地址 头像 昵称 订单 发票 套餐 账号".split()
FORMS = "怎么修改{} 如何修改{} {}在哪里改 我想改{} {}能改吗".split()


def test_a_taught_model_is_taken_into_use_in_a_step_that_can_be_undone(index, monkeypatch):
    monkeypatch.setattr(teaching, "train", partial(dedup.train, epochs=0.5))
    rows = [f"{'##'.join(form.format(thing) for form in FORMS)},改{thing}" for thing in THINGS]
    faq = dedup.Upload("faq.csv", "\n".join(["问题（多个用##分隔）,答案", *rows]).encode())
    with index.review() as review:
        review.workspace.put("faq", faq)
        review.workspace.put(
            "log", dedup.Upload("log.txt", "请问怎么修改密码\n明天下雨吗".encode())
        )
        untaught = index.query("密码怎么改")
        review.teacher.start()
        while (state := review.teacher.state).progress:
            time.sleep(0.1)
        assert (state.error, state.asked, state.before.recognised, state.after.recognised) == (
            None,
            2,
            1,
            1,
        )
        assert index.status().model == str(Path("dedup.db.models", state.model).resolve())
        assert index.query("密码怎么改") != untaught
        (step,) = review.history.steps().items
        review.history.undo(step.id)
        assert (index.status().model, index.query("密码怎么改")) == ("bundled", untaught)
