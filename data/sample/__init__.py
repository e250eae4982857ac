"""A small corpus of Chinese business news, labelled for entities, relations and events at once.

The text is invented, as are its people, organisations and products, and it is model-labelled. It shows that training
and prediction work; a score on it says little about real text.

The labels follow these conventions:

- A city that begins an organisation's name is also a 地点 (杭州 in 杭州云帆科技), and implies no 总部位于.
- 创始人 gives 创办 and is not a 职位, so 创始人兼CEO gives both 创办 and 任职于.
- A 任命 event also gives 任职于, and a 发布 event gives 生产. Someone who leaves a firm has no 任职于 with it.
- Each firm bought or funded, person appointed or leaving, and product released is an event of its own, even where they
  share a trigger. The investors of one round share an event.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("train.jsonl")
DEV = Path(__file__).with_name("dev.jsonl")  # none of its people or organisations is in TRAIN
NEW = Path(__file__).with_name("new.txt")  # unlabelled, one sentence a line
