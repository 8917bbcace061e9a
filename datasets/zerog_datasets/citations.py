"""BibTeX entries of the datasets. Each ends its last line, so that `+` joins several."""

MCCALLUM_2000 = """@article{mccallum2000automating,
  title = {Automating the Construction of {Internet} Portals with Machine Learning},
  author = {McCallum, Andrew Kachites and Nigam, Kamal and Rennie, Jason and Seymore, Kristie},
  journal = {Information Retrieval},
  year = {2000}
}
"""

GILES_1998 = """@inproceedings{giles1998citeseer,
  title = {{CiteSeer}: An Automatic Citation Indexing System},
  author = {Giles, C. Lee and Bollacker, Kurt D. and Lawrence, Steve},
  booktitle = {Proceedings of the Third {ACM} Conference on Digital Libraries},
  year = {1998}
}
"""

SEN_2008 = """@article{sen2008collective,
  title = {Collective Classification in Network Data},
  author = {Sen, Prithviraj and Namata, Galileo and Bilgic, Mustafa and Getoor, Lise and
    Gallagher, Brian and Eliassi-Rad, Tina},
  journal = {{AI} Magazine},
  year = {2008}
}
"""

NAMATA_2012 = """@inproceedings{namata2012query,
  title = {Query-driven Active Surveying for Collective Classification},
  author = {Namata, Galileo and London, Ben and Getoor, Lise and Huang, Bert},
  booktitle = {10th International Workshop on Mining and Learning with Graphs},
  year = {2012}
}
"""

OGB = """@inproceedings{hu2020ogb,
  title = {{Open Graph Benchmark}: Datasets for Machine Learning on Graphs},
  author = {Hu, Weihua and Fey, Matthias and Zitnik, Marinka and Dong, Yuxiao and Ren, Hongyu and
    Liu, Bowen and Catasta, Michele and Leskovec, Jure},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2020}
}
"""

MERNYEI_2020 = r"""@article{mernyei2020wikics,
  title = {{Wiki-CS}: A {Wikipedia}-Based Benchmark for Graph Neural Networks},
  author = {Mernyei, P{\'e}ter and Cangea, C{\u{a}}t{\u{a}}lina},
  journal = {arXiv preprint arXiv:2007.02901},
  year = {2020}
}
"""

BHATIA_2016 = """@misc{bhatia2016extreme,
  title = {The Extreme Classification Repository: Multi-label Datasets and Code},
  author = {Bhatia, Kush and Dahiya, Kunal and Jain, Himanshu and Kar, Purushottam and
    Mittal, Anshul and Prabhu, Yashoteja and Varma, Manik},
  howpublished = {http://manikvarma.org/downloads/XC/XMLRepository.html},
  year = {2016}
}
"""

LLMNODEBED = """@inproceedings{wu2025llmnodebed,
  title = {When Do {LLMs} Help With Node Classification? {A} Comprehensive Analysis},
  author = {Wu, Xixi and Shen, Yifei and Ge, Fangzhou and Shan, Caihua and Jiao, Yizhu and
    Sun, Xiangguo and Cheng, Hong},
  booktitle = {Proceedings of the 42nd International Conference on Machine Learning},
  year = {2025}
}
"""

GLBENCH = """@inproceedings{li2024glbench,
  title = {{GLBench}: A Comprehensive Benchmark for Graph with Large Language Models},
  author = {Li, Yuhan and Wang, Peisong and Zhu, Xiao and Chen, Aochuan and Jiang, Haiyun and
    Cai, Deng and Chan, Victor Wai Kin and Li, Jia},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2024}
}
"""

HUANG_2023 = """@article{huang2023llms,
  title = {Can {LLMs} Effectively Leverage Graph Structural Information: When and Why},
  author = {Huang, Jin and Zhang, Xingjian and Mei, Qiaozhu and Ma, Jiaqi},
  journal = {arXiv preprint arXiv:2309.16595},
  year = {2023}
}
"""

MCAULEY_2015 = """@inproceedings{mcauley2015image,
  title = {Image-based Recommendations on Styles and Substitutes},
  author = {McAuley, Julian and Targett, Christopher and Shi, Qinfeng and van den Hengel, Anton},
  booktitle = {Proceedings of the 38th International {ACM} {SIGIR} Conference on Research and
    Development in Information Retrieval},
  year = {2015}
}
"""

HE_2016 = """@inproceedings{he2016ups,
  title = {Ups and Downs: Modeling the Visual Evolution of Fashion Trends with One-Class
    Collaborative Filtering},
  author = {He, Ruining and McAuley, Julian},
  booktitle = {Proceedings of the 25th International Conference on {World Wide Web}},
  year = {2016}
}
"""

WEST_2012 = """@inproceedings{west2012wayfinding,
  title = {Human Wayfinding in Information Networks},
  author = {West, Robert and Leskovec, Jure},
  booktitle = {21st International {World Wide Web} Conference ({WWW})},
  year = {2012}
}
"""

WEST_2009 = """@inproceedings{west2009wikispeedia,
  title = {{Wikispeedia}: An Online Game for Inferring Semantic Distances between Concepts},
  author = {West, Robert and Pineau, Joelle and Precup, Doina},
  booktitle = {21st International Joint Conference on Artificial Intelligence ({IJCAI})},
  year = {2009}
}
"""

CRAVEN_1998 = r"""@inproceedings{craven1998learning,
  title = {Learning to Extract Symbolic Knowledge from the {World Wide Web}},
  author = {Craven, Mark and DiPasquo, Dan and Freitag, Dayne and McCallum, Andrew and
    Mitchell, Tom and Nigam, Kamal and Slattery, Se{\'a}n},
  booktitle = {Proceedings of the 15th National Conference on Artificial Intelligence ({AAAI}-98)},
  year = {1998}
}
"""

YAN_2023 = """@inproceedings{yan2023cstag,
  title = {A Comprehensive Study on Text-attributed Graphs: Benchmarking and Rethinking},
  author = {Yan, Hao and Li, Chaozhuo and Long, Ruosong and Yan, Chao and Zhao, Jianan and
    Zhuang, Wenwen and Yin, Jun and Zhang, Peiyan and Han, Weihao and Sun, Hao and
    Deng, Weiwei and Zhang, Qi and Sun, Lichao and Xie, Xing and Wang, Senzhang},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2023}
}
"""
