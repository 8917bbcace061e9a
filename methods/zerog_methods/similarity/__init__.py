"""Language-model similarity: no graph and no training."""

from pydantic import Field

from zerog_bench import MethodSpec, Settings
from zerog_methods.settings import Encoder, Pooling


class SimilaritySettings(Settings):
    encoder: Encoder = None
    pooling: Pooling = "model"
    prefix: str = Field("", description="Put before every text, in place of the suite's prefix")


class BertSettings(SimilaritySettings):
    encoder: Encoder = "google-bert/bert-base-uncased"


class RobertaSettings(SimilaritySettings):
    encoder: Encoder = "FacebookAI/roberta-base"


class E5Settings(SimilaritySettings):
    encoder: Encoder = "intfloat/e5-base-v2"
    prefix: str = Field("query: ", description="E5's own, for tasks other than retrieval")


def _spec(name: str, display_name: str, settings: type[Settings], citation: str) -> MethodSpec:
    model = settings.model_fields["encoder"].default or "the suite's encoder"
    return MethodSpec(
        name,
        "zerog_methods.similarity.method:Similarity",
        settings,
        summary=f"Cosine between node and class texts under {model}",
        display_name=display_name,
        uses_sources=False,
        uses_seed=False,
        uses_structure=False,
        citation=citation,
    )


SPECS = [
    _spec(
        "bert",
        "BERT",
        BertSettings,
        """@inproceedings{devlin2019bert,
  title = {{BERT}: Pre-training of Deep Bidirectional Transformers for Language Understanding},
  author = {Devlin, Jacob and Chang, Ming-Wei and Lee, Kenton and Toutanova, Kristina},
  booktitle = {NAACL-HLT},
  year = {2019}
}""",
    ),
    _spec(
        "roberta",
        "RoBERTa",
        RobertaSettings,
        """@article{liu2019roberta,
  title = {{RoBERTa}: A Robustly Optimized {BERT} Pretraining Approach},
  author = {Liu, Yinhan and Ott, Myle and Goyal, Naman and Du, Jingfei and Joshi, Mandar and
    Chen, Danqi and Levy, Omer and Lewis, Mike and Zettlemoyer, Luke and Stoyanov, Veselin},
  journal = {arXiv:1907.11692},
  year = {2019}
}""",
    ),
    _spec(
        "e5",
        "E5",
        E5Settings,
        """@article{wang2022e5,
  title = {Text Embeddings by Weakly-Supervised Contrastive Pre-training},
  author = {Wang, Liang and Yang, Nan and Huang, Xiaolong and Jiao, Binxing and Yang, Linjun and
    Jiang, Daxin and Majumder, Rangan and Wei, Furu},
  journal = {arXiv:2212.03533},
  year = {2022}
}""",
    ),
    _spec(
        "sbert",
        "Sentence-BERT",
        SimilaritySettings,
        """@inproceedings{reimers2019sbert,
  title = {Sentence-{BERT}: Sentence Embeddings using Siamese {BERT}-Networks},
  author = {Reimers, Nils and Gurevych, Iryna},
  booktitle = {EMNLP-IJCNLP},
  year = {2019}
}""",
    ),
]
